"""Times a closed loop that has no reference model to say how fast it is."""

import numpy as np

from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Trials, saturation
from looprig_protocol.errors import LooprigError

FIRST_STEP_TICKS = 16
LONGEST_STEP_TICKS = 2**15


def time_a_step(trials: Trials, rest: Floats, step: Floats, retries: int = 3) -> float:
    """The loop's time constant, from how long it takes to cover most of a step."""
    rig, ticks = trials.rig, FIRST_STEP_TICKS
    progress = np.empty((0, len(rest)))
    target = np.tile(rest, (ticks, 1))
    while len(progress) < LONGEST_STEP_TICKS:
        reference = np.tile(rest + step, (ticks, 1))
        target = reference if len(progress) else np.vstack([target[:1], reference[1:]])
        response = trials.follow(target, reference)
        if saturation(rig, response) > 0.8 and retries:
            # A sensor's range can be far wider than the actuators reach.
            back = np.tile(rest, (len(progress) + 2 * ticks, 1))
            trials.follow(back, back)
            return time_a_step(trials, rest, step / 4, retries - 1)
        progress = np.vstack([progress, (response.y[:, rig.tracked_indices] - rest) / step])
        third, fourth = (part.mean(axis=0) for part in np.array_split(progress, 4)[2:])
        # Without an integral term it settles short of the step, which takes longer to be sure of.
        tolerance = np.where(
            np.abs(fourth - 1) < 0.1, 0.1, 0.01 * (len(progress) > 4 * FIRST_STEP_TICKS)
        )
        if (fourth > 0.3).all() and (np.abs(fourth - third) < tolerance).all():
            # The area above a step response is its mean delay; an overshoot must not cancel it.
            lag_ticks = np.abs(1 - progress[: 3 * len(progress) // 4] / fourth).sum(axis=0).max()
            back = np.tile(rest, (len(progress), 1))
            trials.follow(np.vstack([target[-1:], back[1:]]), back)
            return float(lag_ticks)
        ticks = len(progress) // 2
    raise LooprigError(
        "The rig does not settle on a small step of its reference, so there is nothing to build "
        "on. Load a controller that follows set-points."
    )
