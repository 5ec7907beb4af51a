"""The coupled RC circuit of the hierarchical-control paper (its section 6.1)."""

import math
from collections.abc import Sequence

from looprig_models.plants.plant import Plant

RESONANCE_PERIOD_S = 0.1
# 7.3 rad/s with damping 0.2, at 10 Hz.
RESONANCE = (1.304755, -0.746769, 0.442014)
SUPPLY_V = 5.0


class Rc(Plant):
    """Duties in [-0.5, 0.5] give volts about mid-supply. `bare` is the circuit alone.

    Otherwise a tanh shapes both duties, and the first passes through a resonance that samples
    it at each tick, as the paper's PC did. The paper gives neither the tanh's gain nor the
    damping, so those are ours.
    """

    step_s = 0.01

    def __init__(
        self,
        bare: bool = False,
        resistance_ohm: float = 10e3,
        capacitance_f: float = 47e-6,
        coupling_f: float = 16.5e-6,
    ) -> None:
        self._bare = bare
        # The two voltages' mean and half their difference each decay alone.
        self._common_s = resistance_ohm * capacitance_f
        self._differential_s = resistance_ohm * (capacitance_f + 2 * coupling_f)
        self._common = self._differential = 0.0
        self._resonance = (0.0, 0.0)
        self._until_sampling_s = 0.0
        self._since_tick_s = 0.0

    def on_tick(self) -> None:
        # At 10 Hz or slower the resonance keeps in step with the board, whenever that started.
        if self._since_tick_s > 0.99 * RESONANCE_PERIOD_S:
            self._until_sampling_s = 0.0
        self._since_tick_s = 0.0

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        self._since_tick_s += duration_s
        if self._bare:
            return self._charge(u[0], u[1], duration_s)
        first, second = (0.5 * math.tanh(2 * duty) / math.tanh(1) for duty in u)
        while duration_s > 1e-9:
            if self._until_sampling_s < 1e-9:
                last, before = self._resonance
                new = RESONANCE[0] * last + RESONANCE[1] * before + RESONANCE[2] * first
                self._resonance = (new, last)
                self._until_sampling_s = RESONANCE_PERIOD_S
            span_s = min(duration_s, self._until_sampling_s)
            self._charge(self._resonance[0], second, span_s)
            self._until_sampling_s -= span_s
            duration_s -= span_s

    def outputs(self) -> Sequence[float]:
        return self._common + self._differential, self._common - self._differential

    def _charge(self, first: float, second: float, duration_s: float) -> None:
        first, second = (SUPPLY_V * min(max(duty, -0.5), 0.5) for duty in (first, second))
        self._common -= ((first + second) / 2 - self._common) * math.expm1(
            -duration_s / self._common_s
        )
        self._differential -= ((first - second) / 2 - self._differential) * math.expm1(
            -duration_s / self._differential_s
        )


PLANT = Rc
