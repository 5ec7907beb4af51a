"""Fits the bump to the rig: as narrow as the loop can follow, and clear of every limit."""

import numpy as np

from looprig_models.primitives.shapes import SHORTEST_WIDTH_TICKS, Bump
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response, Trials, actuator_bounds, tracked_travel
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import Rig

WIDTH_PER_LAG = 0.45
SHARE_OF_SPAN = 0.12
# The steepest slope of exp(-k^2 / 2).
STEEPEST = 0.61
LEAST_HEADROOM = 0.02
FIRST_STEP_TICKS = 16
LONGEST_STEP_TICKS = 2**15


def first_bump(
    trials: Trials, model: list[TransferFunction] | None, rest: Floats, amplitude: Floats | None
) -> Bump:
    """Brings the rig to `rest`. A loop with no reference model is timed by a step."""
    rig = trials.rig
    low, high = tracked_travel(rig)
    envelopes = [sensor.envelope or np.inf for sensor in rig.tracked]
    wanted = SHARE_OF_SPAN * (high - low) if amplitude is None else amplitude
    room = [0.6 * (high - rest), 0.6 * (rest - low), 0.7 * np.array(envelopes)]
    amplitude = np.min([wanted, *room], axis=0)
    for sensor, value, size in zip(rig.tracked, rest, amplitude, strict=True):
        if size <= 0:
            raise LooprigError(
                f"{sensor.name} = {value:.4g} leaves no room to move both ways. Choose a working "
                f"point with --around {sensor.name}=VALUE."
            )
    if model:
        lag_ticks = max(channel.lag_ticks for channel in model)
        _settle(trials, rest, amplitude, round(2 * lag_ticks) + 2)
    else:
        _settle(trials, rest, amplitude, FIRST_STEP_TICKS)
        lag_ticks = _time_a_step(trials, rest, amplitude / 2)
    speeds = np.array([rig.max_rate(sensor) * rig.period_s for sensor in rig.tracked])
    unhurried = (STEEPEST * amplitude / speeds).max()
    return Bump(rest, amplitude, max(WIDTH_PER_LAG * lag_ticks, unhurried, SHORTEST_WIDTH_TICKS))


def saturation(rig: Rig, response: Response) -> float:
    """The share of the trial's ticks in which some actuator was at a limit."""
    low, high = actuator_bounds(rig)
    position = (response.applied - low) / (high - low)
    moved = np.ptp(position, axis=0) > 0
    return float((np.abs(position - 0.5) > 0.499)[:, moved].any(axis=1).mean())


def _settle(trials: Trials, rest: Floats, amplitude: Floats, ticks: int) -> None:
    rig = trials.rig
    while True:
        held = np.tile(rest, (ticks, 1))
        response = trials.follow(held, held)
        first, second = np.array_split(response.y[:, rig.tracked_indices], 2)
        drift = np.abs(second.mean(axis=0) - first.mean(axis=0)) / amplitude
        far = np.abs(second.mean(axis=0) - rest) / amplitude
        if (drift < np.where(far < 0.05, 0.02, 0.005)).all() or ticks > LONGEST_STEP_TICKS:
            break
        ticks *= 2
    low, high = actuator_bounds(rig)
    position = (response.applied[ticks // 2 :].mean(axis=0) - low) / (high - low)
    at_limit = np.abs(position - 0.5) > 0.5 - LEAST_HEADROOM
    if at_limit.sum() > len(rig.actuators) - min(len(rig.tracked), len(rig.actuators)):
        raise LooprigError(
            f"{rig.actuator_names[int(at_limit.argmax())]} rests at its limit, so the rig cannot "
            f"move both ways. Choose a working point with --around {rig.tracked_names[0]}=VALUE."
        )


def _time_a_step(trials: Trials, rest: Floats, step: Floats) -> float:
    """The loop's time constant, from how long it takes to cover most of a step."""
    rig, ticks = trials.rig, FIRST_STEP_TICKS
    progress = np.empty((0, len(rest)))
    target = np.tile(rest, (ticks, 1))
    while len(progress) < LONGEST_STEP_TICKS:
        reference = np.tile(rest + step, (ticks, 1))
        target = reference if len(progress) else np.vstack([target[:1], reference[1:]])
        y = trials.follow(target, reference).y[:, rig.tracked_indices]
        progress = np.vstack([progress, (y - rest) / step])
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
