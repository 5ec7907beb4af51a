"""The kinematic block (eq. 1) and its filters, which are linear and so become one matrix.

There are two sets of gains. The quiet set holds while the error is within what the sensor's noise
explains, and the firm set takes over as it grows, so a load is met hard without a noisy actuator.
"""

from typing import NamedTuple

import numpy as np

from looprig_models.graph import Parts
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.observer import DEFORMATION, POSITION, SPEED, Observer
from looprig_models.runtime.arrays import Floats


class Gains(NamedTuple):
    """Rates, as multiples of the bandwidth."""

    error: float
    filter: float


QUIET, FIRM = Gains(1.0, 10.0), Gains(3.0, 25.0)
SMOOTHING = 20.0
"""Lambda of eq. 8. It acts on the feedback alone, so it adds no lag to the path."""
LEARNING = 4.0
PARASITE = 15.0
NOISE_MEMORY, ERROR_MEMORY = 1.0, 1.5
FIRM_FROM, FIRM_BY = 50.0, 200.0
"""The error's mean square, over the noise's times the bandwidth in a tick."""
NOTABLE_ERROR = 0.005
"""As a share of the reach over the bandwidth squared."""
LARGEST_PULL = 4.0
"""The most reaches that an error may ask for. Beyond it the axis would come too fast to brake."""


class Feedback:
    """`start` and `advance` return its state by name. It has a column for each axis."""

    def __init__(self, mechanism: Mechanism, bandwidth: float, reach: Floats) -> None:
        self._mechanism, self._bandwidth = mechanism, bandwidth
        period_s = mechanism.rig.period_s
        self._pace = bandwidth * period_s

        def observer(*rates: float) -> Observer:
            return Observer(bandwidth * np.array(rates), period_s)

        self.observers = {
            "quiet": observer(QUIET.error, QUIET.filter, QUIET.filter),
            "firm": observer(FIRM.error, FIRM.filter, FIRM.filter),
            "learning": observer(LEARNING, LEARNING, LEARNING),
        }
        self._parasite = observer(PARASITE, PARASITE, PARASITE)
        self._notable = NOTABLE_ERROR * reach / bandwidth**2
        self._largest_pull = LARGEST_PULL * reach

    def start(self, measured: Floats, path: Floats) -> Parts:
        """Taking over gives no speed, so the rig is taken to move as the path does."""
        position = measured[self._mechanism.controlled]
        zero = np.zeros_like(position)
        return dict.fromkeys(self.observers, np.array([position, path[SPEED], zero])) | {
            "coordinates": np.array([measured, 0 * measured, 0 * measured]),
            "asked": np.tile(path[2], (self._mechanism.rig.delay_ticks, 1)),
            "correction": zero,
            "error_level": zero,
            # Until the noise is known, only a notable error may call on the firm gains.
            "noise_level": zero + self._notable**2,
        }

    def advance(
        self, kept: Parts, measured: Floats, path: Floats, acceleration: Floats
    ) -> tuple[Parts, Parts]:
        """Its next state, and what the rest of the law needs.

        `path` is for the tick where this command starts, and `acceleration` is its mean over it.
        """
        controlled, kick = self._mechanism.controlled, kept["kick"]
        position = measured[controlled]
        wanted = kept["quiet_correction"] + kept["firm_extra"]
        correction = self._towards(kept["correction"], wanted, SMOOTHING) + kick
        asked = np.vstack([kept["asked"] + kick, acceleration + correction])
        state = {"correction": correction, "asked": asked[1:]}
        now, ahead = {}, {}
        for name, observer in self.observers.items():
            # The actuator's shortfall is known two ticks after it began.
            estimate = kept[name] + observer.predicted(0 * kept[name], kept["shortfall"], 0.0)
            if name != "learning":
                estimate[DEFORMATION] += kick
            now[name] = observer.corrected(estimate, position)
            ahead[name] = observer.predicted(now[name], *asked[:-1])
            state[name] = observer.predicted(now[name], asked[0])

        coordinates = self._parasite.corrected(kept["coordinates"], measured)
        state["coordinates"] = self._parasite.predicted(coordinates, 0.0)
        motion = self._parasite.predicted(coordinates, *np.zeros(len(asked) - 1))[:2].copy()
        motion[:, controlled] = ahead["quiet"][:2]

        error_square, surprise_square = kept["squares"].reshape(2, -1)
        error_level = state["error_level"] = self._towards(
            kept["error_level"], error_square, ERROR_MEMORY
        )
        state["noise_level"] = self._towards(kept["noise_level"], surprise_square, NOISE_MEMORY)
        noise = self._pace * (state["noise_level"] + self._mechanism.resolution**2)

        quiet_pull, quiet_rest = self._kinematic(QUIET, path, ahead["quiet"])
        firm_pull, firm_rest = self._kinematic(FIRM, path, ahead["firm"])
        error = path[POSITION] - ahead["quiet"][POSITION]
        return state, {
            "correction": correction,
            "motion": motion.ravel(),
            "quiet_correction": quiet_pull + quiet_rest,
            "pull": firm_pull / self._largest_pull,
            "firm_rest": firm_rest - quiet_pull - quiet_rest,
            "firm_numerator": error_level - FIRM_FROM * noise,
            "firm_denominator": (FIRM_BY - FIRM_FROM) * noise,
            "to_square": np.append(error, position - kept["firm"][POSITION]),
            "deformation": now["learning"][DEFORMATION],
            "doubt": 1 + np.sum(error_level / self._notable**2, keepdims=True),
        }

    def nonlinear(self, parts: Parts) -> Parts:
        """The rest of its next state, from what `advance` returned."""
        firmness = np.clip(parts["firm_numerator"] / parts["firm_denominator"], 0, 1)
        pull = self._largest_pull * np.clip(parts["pull"], -1, 1)
        return {
            "quiet_correction": parts["quiet_correction"],
            "firm_extra": firmness * (pull + parts["firm_rest"]),
            "squares": parts["to_square"] * parts["to_square"],
        }

    def _kinematic(self, gains: Gains, path: Floats, estimate: Floats) -> tuple[Floats, Floats]:
        """Eq. 1d's term in the error, and the others. The deformation stands for the integral."""
        rate = gains.error * self._bandwidth
        error, speed_error = path[:2] - estimate[:2]
        return rate**2 * error, 2 * rate * speed_error + estimate[DEFORMATION]

    def _towards(self, value: Floats, target: Floats, rate: float) -> Floats:
        return np.asarray(target + np.exp(-rate * self._pace) * (value - target))
