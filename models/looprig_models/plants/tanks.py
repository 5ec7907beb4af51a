"""Johansson's quadruple tank (IEEE Transactions on Control Systems Technology, 2000)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from looprig_models.plants.plant import OdePlant

AREAS_CM2 = (28.0, 32.0, 28.0, 32.0)
OUTLETS_CM2 = (0.071, 0.057, 0.071, 0.057)
GRAVITY_CM_S2 = 981.0
HEIGHT_CM = 20.0
VOLTS_PER_CM = 0.5


@dataclass
class Tanks(OdePlant):
    """Two pump voltages; the two lower levels, in volts. It starts empty.

    Each pump sends its `split` to its own lower tank and the rest to the other's upper tank.
    Splits that sum to less than 1 make it non-minimum phase.
    """

    split: tuple[float, float] = (0.70, 0.60)
    pump_cm3_per_vs: tuple[float, float] = (3.33, 3.35)

    step_s = 1.0

    def __post_init__(self) -> None:
        self.state = [0.0] * 4

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        out_1, out_2, out_3, out_4 = (
            outlet * math.sqrt(2 * GRAVITY_CM_S2 * level) if level > 0 else 0.0
            for outlet, level in zip(OUTLETS_CM2, state, strict=True)
        )
        pump_1 = self.pump_cm3_per_vs[0] * max(u[0], 0.0)
        pump_2 = self.pump_cm3_per_vs[1] * max(u[1], 0.0)
        return (
            (self.split[0] * pump_1 + out_3 - out_1) / AREAS_CM2[0],
            (self.split[1] * pump_2 + out_4 - out_2) / AREAS_CM2[1],
            ((1 - self.split[1]) * pump_2 - out_3) / AREAS_CM2[2],
            ((1 - self.split[0]) * pump_1 - out_4) / AREAS_CM2[3],
        )

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        super().advance(u, duration_s)
        self.state = [min(max(level, 0.0), HEIGHT_CM) for level in self.state]

    def outputs(self) -> Sequence[float]:
        return VOLTS_PER_CM * self.state[0], VOLTS_PER_CM * self.state[1]


PLANT = Tanks
