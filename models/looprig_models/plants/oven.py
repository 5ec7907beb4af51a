"""A small laboratory oven. Its figures are typical, not measured."""

from collections.abc import Sequence
from dataclasses import dataclass

from looprig_models.plants.plant import OdePlant

KELVIN = 273.15


@dataclass
class Oven(OdePlant):
    """The heater in percent; the probe in degrees Celsius. It starts cold.

    The element warms the chamber, which loses heat by conduction and radiation.
    """

    power_w: float = 400.0
    ambient_c: float = 21.0
    element_s: float = 25.0
    chamber_j_per_k: float = 600.0
    loss_w_per_k: float = 1.5
    radiation_w_per_k4: float = 2e-9
    probe_s: float = 8.0

    step_s = 0.5

    def __post_init__(self) -> None:
        self.state = [self.ambient_c, self.ambient_c, 0.0]

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        probe, chamber, heat_w = state
        radiated = (chamber + KELVIN) ** 4 - (self.ambient_c + KELVIN) ** 4
        loss_w = self.loss_w_per_k * (chamber - self.ambient_c) + self.radiation_w_per_k4 * radiated
        return (
            (chamber - probe) / self.probe_s,
            (heat_w - loss_w) / self.chamber_j_per_k,
            (self.power_w * u[0] / 100 - heat_w) / self.element_s,
        )

    def outputs(self) -> Sequence[float]:
        return self.state[:1]


PLANT = Oven
