"""The task on which candidates are compared: steps over the data's range, without and with load."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from looprig_models.aivi.search import barrier
from looprig_models.identification import Model
from looprig_models.identification.curves import through
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import actuator_bounds
from looprig_protocol.rig import Rig

MOST_ACTIVITY, MOST_ACTIVITY_OF_MANY = 0.0455, 0.039
"""Under the 5 % that is promised, since real steps are not these.

Coupled sensors cover less of their range in a log, and each actuator is a chance to exceed it.
"""
LOAD = 0.05
"""Load steps lie within this share of each actuator's span."""
HOLD, SHORTEST_HOLD = 6.5, 60
"""Time scales between steps, and the fewest ticks."""
RIPPLE_TICKS = 15


class Score(NamedTuple):
    error: float
    """The mean of |y - y_ORM|^2, in the model's scale."""
    loaded_error: float
    activity: Floats
    """Each actuator's RMS change a tick, as a share of its span."""

    def cost(self, most_activity: float, rounding: float = 0.0) -> float:
        """A percent of either error is worth the same. Activity must buy a few of them."""
        busy = float(self.activity.max() / most_activity)
        errors = float(np.log(self.error * self.loaded_error))
        return errors + 0.1 * min(busy, 1) ** 2 + 30 * barrier(busy, rounding)


@dataclass(frozen=True)
class Task:
    rig: Rig
    reference_model: list[TransferFunction]
    time_scale: float
    """The ticks that the rig needs to follow a step."""
    centre: Floats
    amplitude: Floats
    """References lie within this of the centre, in the model's scale."""

    @property
    def most_activity(self) -> float:
        return MOST_ACTIVITY if len(self.rig.actuators) == 1 else MOST_ACTIVITY_OF_MANY

    @property
    def hold(self) -> int:
        return max(round(HOLD * self.time_scale), SHORTEST_HOLD)

    @classmethod
    def of(cls, rig: Rig, model: Model, reference_model: list[TransferFunction]) -> "Task":
        dead_time = max(min(structure.dead_times) for structure in model.structures)
        lag = max(channel.lag_ticks for channel in reference_model)
        time_scale = max(lag, 1.5 * (dead_time + rig.delay_ticks), 5.0)
        centre, amplitude = _holdable(model, *covered(rig, model), time_scale)
        # A drifting or loosely coupled rig covers more than it can be stepped across.
        frequencies = np.geomspace(0.1, 2, 8) / max(time_scale, 20)
        needed = demand(model, reference_model, amplitude, frequencies)
        share = np.min(_headroom(rig, model, centre) / (needed + 1e-12), initial=1.0)
        return cls(rig, reference_model, time_scale, centre, amplitude * share)


def _holdable(
    model: Model, centre: Floats, amplitude: Floats, time_scale: float
) -> tuple[Floats, Floats]:
    """The middle of a warm-up may be nowhere that the actuators can hold. This moves it."""
    v = model.rest(centre)[1]
    inputs = np.vstack([each.u for each in through(model.curves, model.data.stretches)])
    usual = np.clip(v, *np.quantile(inputs, [0.25, 0.75], axis=0))
    gain = model.system.response(np.array([0.01 / time_scale]))[0, : len(centre), : len(v)].real
    shift = np.clip(gain @ (usual - v), -0.7 * amplitude, 0.7 * amplitude)
    return centre + shift, amplitude - abs(shift)


def _headroom(rig: Rig, model: Model, centre: Floats) -> Floats:
    """How far each actuator may swing for the task, in spans."""
    data = model.data
    bounds = (actuator_bounds(rig) - data.u_centre) / data.u_scale
    low, high = np.transpose([f(ends) for f, ends in zip(model.curves, bounds.T, strict=True)])
    v = model.rest(centre)[1]
    return np.asarray(np.clip(np.minimum(v - low, high - v), 0.15, 0.4))


def covered(rig: Rig, model: Model) -> tuple[Floats, Floats]:
    """The middle and half the width of each tracked sensor's range, ripple and stray ends apart."""
    y = uniform_filter1d(model.data.y[:, rig.tracked_indices], RIPPLE_TICKS, axis=0)
    low, high = np.quantile(y, [0.02, 0.98], axis=0)
    return (low + high) / 2, (high - low) / 2 / 0.96


def demand(
    model: Model, target: Sequence[TransferFunction], amplitude: Floats, frequencies: Floats
) -> Floats:
    """The largest swing, in spans, that each actuator needs to follow sines through `target`."""
    rig = model.system.response(frequencies)[:, : len(target), : model.b.shape[1]]
    wanted = frequency_response(target, frequencies) * amplitude
    return np.asarray(np.linalg.norm(np.linalg.pinv(rig) * wanted[:, None], axis=2).max(axis=0))


def frequency_response(target: Sequence[TransferFunction], frequencies: Floats) -> Floats:
    """A column for each channel."""
    back = np.exp(-1j * frequencies)
    return np.column_stack(
        [
            np.polyval(each.numerator[::-1], back) / np.polyval(each.denominator[::-1], back)
            for each in target
        ]
    )
