"""The Temperature Control Lab shield, with the equations of the `tclab` package's model."""

from collections.abc import Sequence
from dataclasses import dataclass

from looprig_models.plants.plant import OdePlant

POWER_PER_DEGREE = 5720.0
LOSS_S, COUPLING_S, SENSOR_S = 20.0, 100.0, 140.0


@dataclass
class Tclab(OdePlant):
    """Two heaters in percent; two temperatures in degrees Celsius. It starts cold."""

    ambient_c: float = 21.0
    power_1: float = 200.0
    power_2: float = 100.0

    step_s = 1.0

    def __post_init__(self) -> None:
        self.state = [self.ambient_c] * 4

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        sensor_1, sensor_2, heater_1, heater_2 = state
        flow = (heater_1 - heater_2) / COUPLING_S
        return (
            (heater_1 - sensor_1) / SENSOR_S,
            (heater_2 - sensor_2) / SENSOR_S,
            self.power_1 * u[0] / POWER_PER_DEGREE + (self.ambient_c - heater_1) / LOSS_S - flow,
            self.power_2 * u[1] / POWER_PER_DEGREE + (self.ambient_c - heater_2) / LOSS_S + flow,
        )

    def outputs(self) -> Sequence[float]:
        return self.state[:2]


PLANT = Tclab
