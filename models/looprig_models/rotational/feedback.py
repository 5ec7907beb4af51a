"""The kinematic block (eq. 1) and its filters.

There are two sets of gains. The quiet set holds while the error is within what the sensor's noise
explains, and the firm set takes over as it grows, so a load is met hard without a noisy actuator.
"""

from typing import Any, NamedTuple

import numpy as np

from looprig_models.graph import Parts
from looprig_models.rotational.linear_core import Gate, Step
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.observer import DEFORMATION, POSITION, SPEED
from looprig_models.rotational.scales import Scales
from looprig_models.runtime.arrays import Floats


class Gains(NamedTuple):
    error: float
    filter: float


# Rates, as multiples of the bandwidth.
GAINS = {"quiet": Gains(1.0, 10.0), "firm": Gains(3.0, 25.0)}
SMOOTHING = 20.0
"""Lambda of eq. 8. It acts on the feedback alone, so it adds no lag to the path."""
PARASITE_FILTER, SETTLING, NOISE_MEMORY, ERROR_MEMORY = 15.0, 30.0, 1.0, 1.5

FIRM_FROM, FIRM_BY = 50.0, 200.0
"""The error's mean square, over the noise's times the pace. Noise alone gives about 15."""
FIRST_NOISE = 0.005
"""As a share of the stroke. It keeps to the quiet gains until the noise is known."""
FIRST_RESEED = 0.2
LARGEST_PULL = 4.0
"""The most reaches that an error may ask for. Beyond it the axis would come too fast to brake."""
FROM_ZERO = (
    *("correction", "firm_extra", "raised_pull", "limited_pull"),
    *("error_level", "error_square", "surprise_square", "reseed", "kick", "felt_excess"),
)


class Feedback:
    """Part of a linear core, with a column for each axis.

    Its result is the output `correction` plus the gate `firm_extra`. These are shares of the
    reach, and so are two accelerations that the law stores for it: `felt_excess`, which the
    actuator gave beyond the command, and `kick`, which makes taking over bumpless.
    """

    def __init__(self, mechanism: Mechanism, scales: Scales, delay_ticks: int) -> None:
        self._mechanism, self._scales, self._delay = mechanism, scales, delay_ticks
        self._observers = {
            name: scales.observer(gains.error, gains.filter, gains.filter)
            for name, gains in GAINS.items()
        }
        self._parasites = scales.observer(*[PARASITE_FILTER] * 3)

    def start(self, measured: Floats, path: Floats) -> Parts:
        """Taking over gives no speed, so the rig is taken to move as the path does."""
        position = measured[self._mechanism.controlled]
        zero = np.zeros_like(position)
        return {
            **dict.fromkeys(FROM_ZERO, zero),
            **dict.fromkeys(self._observers, np.array([position, path[SPEED], zero])),
            "coordinates": np.array([measured, 0 * measured, 0 * measured]),
            "asked": np.tile(path[2], (self._delay, 1)),
            "unsettled": zero + FIRST_RESEED,
            "noise_level": (FIRST_NOISE * self._scales.stroke) ** 2,
        }

    def advance(self, kept: Parts, measured: Floats, path: Floats, acceleration: Floats) -> Step:
        """`acceleration` is over the tick of this command, and `path` is for the tick before.

        Errors are taken there, since each further tick of prediction weakens the answer to a load.
        """
        scales, controlled = self._scales, self._mechanism.controlled
        kick, firm_extra = scales.reach * kept["kick"], scales.reach * kept["firm_extra"]
        asked = kept["asked"] + kick
        asked[-1] += firm_extra

        carried, surprise, ahead = {}, {}, {}
        for name, observer in self._observers.items():
            estimate = observer.amended(kept[name], scales.reach * kept["felt_excess"])
            estimate[POSITION] -= kept["reseed"]
            estimate[DEFORMATION] += kick
            surprise[name] = estimate[POSITION] - measured[controlled]
            estimate = observer.corrected(estimate, measured[controlled])
            carried[name] = observer.predicted(estimate, asked[0])
            ahead[name] = observer.predicted(estimate, *asked[:-1])

        quiet = sum(self._kinematic("quiet", path, ahead))
        correction = scales.towards(kept["correction"] + firm_extra + kick, quiet, SMOOTHING)
        carried["correction"] = correction
        carried["asked"] = np.vstack([asked[1:], acceleration + correction])

        coordinates = self._parasites.corrected(kept["coordinates"], measured)
        carried["coordinates"] = self._parasites.predicted(coordinates, 0.0)
        motion = self._parasites.predicted(coordinates, *np.zeros(len(asked)))[:2].copy()
        motion[:, controlled] = self._observers["quiet"].predicted(ahead["quiet"], asked[-1])[:2]

        # The first sample's noise would look like a jump, so the first few are averaged.
        carried["unsettled"] = scales.towards(kept["unsettled"], 0.0, SETTLING)
        gates = {"reseed": Gate(surprise["quiet"], kept["unsettled"])}
        squares = {
            "error_square": path[POSITION] - ahead["quiet"][POSITION],
            "surprise_square": surprise["firm"],
        }
        outputs = {"correction": correction / scales.reach, "motion": motion.ravel()}
        return Step(carried, gates, squares, outputs).merged(self._blend(kept, path, ahead, quiet))

    def _blend(self, kept: Parts, path: Floats, ahead: Parts, quiet: Any) -> Step:
        """What the firm gains add to the correction."""
        scales = self._scales
        pull, rest = self._kinematic("firm", path, ahead)
        firm = pull + rest + kept["limited_pull"] - kept["raised_pull"]
        largest = LARGEST_PULL * scales.reach
        error, noise = kept["error_level"], scales.pace * scales.noise(kept["noise_level"])
        carried = {
            "error_level": scales.towards(error, kept["error_square"], ERROR_MEMORY),
            "noise_level": scales.towards(
                kept["noise_level"], kept["surprise_square"], NOISE_MEMORY
            ),
            "raised_pull": pull + largest,
        }
        extra = scales.towards(0 * firm, firm - quiet, SMOOTHING) / scales.reach
        gates = {
            "firm_extra": Gate(extra, error - FIRM_FROM * noise, (FIRM_BY - FIRM_FROM) * noise),
            "limited_pull": Gate(2 * largest, pull + largest, 2 * largest),
        }
        return Step(carried, gates, {}, {})

    def _kinematic(self, name: str, path: Floats, ahead: Parts) -> tuple[Floats, Floats]:
        """Eq. 1d's term in the error, and the others. The deformation stands for the integral."""
        rate = GAINS[name].error * self._scales.bandwidth
        error, speed_error = path[:2] - ahead[name][:2]
        return rate**2 * error, 2 * rate * speed_error + ahead[name][DEFORMATION]
