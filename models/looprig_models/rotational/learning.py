"""Recursive least squares on the deformation: what feedback had to add is fed forward next time.

The right weights satisfy features @ weights = deformed + heaviness * (planned - realised). The
realised acceleration is not measured, so every term is taken as the surprise that it would give
one observer. That is a band-pass: it leaves a steady load to the feedback, and noise white.
"""

from typing import Any

import numpy as np

from looprig_models.graph import Parts, Tick
from looprig_models.graph.affine import multiply_add
from looprig_models.rotational.linear_core import Gate, Step
from looprig_models.rotational.observer import POSITION, SPEED
from looprig_models.rotational.scales import Scales
from looprig_models.runtime.arrays import Floats

# Rates, as multiples of the bandwidth. A misfit is remembered for longer than it rings.
FILTER, MISFIT_MEMORY, UPSET_MEMORY = 0.8, 0.7, 0.25
FORGETTING = 0.2
"""Much faster, and the weights would chase the ringing of a rig that is heavier than thought."""
FORGET_FROM, FORGET_BY = 60.0, 1000.0
"""The error that shows a changed rig, in the units of the feedback's FIRM_FROM. Below it nothing
is forgotten, or the weights would wander where the motion does not tell them apart."""
LOST_FROM = 0.15
"""An error of this share of the stroke shows a jam or saturation, which is no reason to forget."""
CORRELATION = 0.5
"""A misfit's ticks count as one sample for this long, in units of 1 / bandwidth."""
FIRST_MISFIT = 0.01
"""As a share of the stroke. It holds learning back while the filters settle."""
FROM_ZERO = ("deformed", "first", "excess", "misfit", "misfit_square", "changed", "upset", "lost")


class Learning:
    """Part of a linear core. The law stores `deformed`, `excess` and `misfit` for it.

    On taking over, `first` is the load that the feedback was given to hold. The filter starts as
    if that had always been there, or it would be fed forward a second time.
    """

    def __init__(self, scales: Scales, delay_ticks: int, nominal: Floats) -> None:
        self._scales, self._delay, self._nominal = scales, delay_ticks, nominal
        self._observer = scales.observer(FILTER, FILTER, FILTER)

    def start(self, position: Floats, path: Floats) -> Parts:
        zero = np.zeros_like(position)
        return {
            **dict.fromkeys(FROM_ZERO, zero),
            "planned": np.tile(path[2], (self._delay, 1)),
            "tracking": np.array([position, path[SPEED], zero]),
            "deformed_queue": np.tile(zero, (self._delay, 1)),
            "feeding": np.tile(zero, (3, 1)),
            "misfit_level": (FIRST_MISFIT * self._scales.stroke) ** 2,
        }

    def advance(self, kept: Parts, position: Floats, acceleration: Floats) -> Step:
        scales, observer = self._scales, self._observer
        planned = np.vstack([kept["planned"], acceleration])
        deformed = np.vstack([kept["deformed_queue"], kept["deformed"]]) + kept["first"]
        feeding = kept["feeding"] + np.outer([0, 0, 1], kept["first"])
        feeding = observer.amended(observer.predicted(feeding, deformed[0]), kept["excess"])
        misfit = kept["misfit_level"]
        carried = {
            "planned": planned[1:],
            "tracking": observer.predicted(
                observer.corrected(kept["tracking"], position), planned[0]
            ),
            "deformed_queue": deformed[1:],
            "feeding": observer.corrected(feeding, 0.0),
            "misfit_level": scales.towards(misfit, kept["misfit_square"], MISFIT_MEMORY),
            "upset": scales.towards(kept["upset"], kept["error_square"], UPSET_MEMORY),
        }
        error, noise = kept["error_level"], scales.noise(kept["noise_level"])
        floor = scales.pace * noise
        variance = (noise + CORRELATION / scales.pace * (error + misfit)) / scales.reach**2
        outputs = {
            "fed": feeding[POSITION],
            "lag": (kept["tracking"][POSITION] - position) / scales.reach,
            "variance": variance.mean(keepdims=True),
            "forgetting": FORGETTING * scales.pace * kept["changed"].mean(keepdims=True),
        }
        gates = {
            "changed": Gate(
                1 - kept["lost"], error - FORGET_FROM * floor, (FORGET_BY - FORGET_FROM) * floor
            ),
            "lost": Gate(1.0, kept["upset"], (LOST_FROM * scales.stroke) ** 2),
        }
        return Step(carried, gates, {"misfit_square": scales.reach * kept["misfit"]}, outputs)

    def update(self, tick: Tick, parts: Parts, features: Any, weights: Any, heaviness: Any) -> Any:
        """Stores better weights, and returns the misfit of the present ones.

        It forgets towards its start: the nominal weights, and the identity as their covariance.
        Plain exponential forgetting would blow up where the motion excites nothing.
        """
        seen = self._as_surprise(tick, features)
        misfit = multiply_add(seen, weights, parts["fed"] + heaviness * parts["lag"], -1.0)
        covariance = tick.learned("covariance", np.eye(len(weights)))
        spread = seen @ covariance
        gain = (spread / multiply_add(spread, seen.T, parts["variance"])).T
        loss = parts["forgetting"] * covariance
        kept = multiply_add(loss, weights - self._nominal, weights, -1.0)
        tick.store("weights", multiply_add(gain, misfit, kept))
        # With the transpose, forgetting wears rounding's asymmetry down and does not feed it.
        grown = multiply_add(loss.T, np.eye(len(weights)) - covariance, covariance)
        tick.store("covariance", multiply_add(gain, spread, grown, -1.0))
        return misfit

    def _as_surprise(self, tick: Tick, features: Any) -> Any:
        """One row. The features are too many for the core, and share one small matrix here."""
        units = np.eye(3 + self._delay + 1)
        estimate = self._observer.predicted(self._observer.corrected(units[:3], 0.0), units[3])
        rows = tick.state("seen", seed=np.zeros((3 + self._delay, len(features))))
        step = np.vstack([estimate, units[4:]])
        tick.store("seen", step @ np.concatenate([rows, features[None]]))
        return rows[[POSITION]]
