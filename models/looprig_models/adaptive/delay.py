"""Learns how late the hand is seen, as the second stage of Friedland's two-stage filter."""

from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.graph import Tick
from looprig_protocol.rig.adaptive import LONGEST_CAMERA_DELAY_S

FIRST_VARIANCE = 0.05**2
PROOF_S, DISPROOF_S, PROVEN = 0.5, 5.0, 0.3
DRIFT_PER_S, REOPENING_PER_S, PULL = 1e-3, 3.0, 0.5


class Fit(NamedTuple):
    """One step of the first stage, which fits the Jacobian's weights for the present delay."""

    regressor: Any
    miss: Any
    slope: Any
    """How the prediction would change with the delay."""
    gain: Any
    trust: Any
    """One over the variance that the miss should have; zero with no news."""
    moving: Any
    good: Any
    surprised: Any


class Delay:
    def __init__(self, tick: Tick, design: Design, first_guess_s: float) -> None:
        self._tick, self._design, self._first_guess_s = tick, design, first_guess_s
        self.seconds = tick.learned("camera_delay_s", first_guess_s)

    def learn(self, fit: Fit) -> Any:
        """Returns the change of the weights that goes with the change of the delay."""
        tick = self._tick
        # How far the weights have bent to excuse each second, and what they cannot excuse.
        coupling = tick.learned("delay_coupling", np.zeros((len(fit.miss), fit.gain.shape[1])))
        slope = fit.slope - (coupling * fit.regressor).sum(axis=1)
        coupling = coupling + slope.reshape(-1, 1) * fit.gain
        tick.store("delay_coupling", coupling)

        weighted = slope * fit.trust * self._design.reach**-2
        variance = tick.learned("delay_variance", FIRST_VARIANCE)
        variance = variance / (1 + variance * (weighted @ slope))
        seconds = self.seconds + variance * (weighted @ fit.miss)
        seconds = np.clip(seconds, 0, LONGEST_CAMERA_DELAY_S)
        forgetting = self._forgetting(fit)
        tick.store("delay_variance", variance + forgetting * (FIRST_VARIANCE - variance))
        tick.store("camera_delay_s", seconds + PULL * forgetting * (self._first_guess_s - seconds))
        return coupling * (self.seconds - seconds)

    def _forgetting(self, fit: Fit) -> Any:
        """A delay of half a swing passes for a reversed Jacobian, and would trap both.

        So a delay that has fitted well is kept through surprises, such as a turned camera, and
        one that has not is drawn back towards the first guess.
        """
        period_s, proven = self._design.period_s, self._tick.learned("delay_proven", 0.0)
        proof = fit.good * (1 - proven) / PROOF_S - fit.surprised * proven / DISPROOF_S
        self._tick.store("delay_proven", proven + period_s * proof)
        doubted = fit.surprised * (proven < PROVEN)
        return period_s * (DRIFT_PER_S * fit.moving + REOPENING_PER_S * doubted)
