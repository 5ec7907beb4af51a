"""Fits the bump to the rig: as narrow as the loop can follow, and clear of every limit."""

import numpy as np

from looprig_models.exploration.settling import first_hold_ticks, settle
from looprig_models.exploration.step_timing import FIRST_STEP_TICKS, time_a_step
from looprig_models.primitives.shapes import SHORTEST_WIDTH_TICKS, WIDTH_PER_LAG, Bump
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Trials, actuator_bounds, usual_travel
from looprig_protocol.errors import LooprigError

SHARE_OF_SPAN = 0.12
# The steepest slope of exp(-k^2 / 2).
STEEPEST = 0.61
LEAST_HEADROOM = 0.02


def first_bump(
    trials: Trials, model: list[TransferFunction] | None, rest: Floats, amplitude: Floats
) -> Bump:
    """Brings the rig to `rest`. A loop with no reference model is timed by a step."""
    rig = trials.rig
    low, high = usual_travel(rig.tracked)
    envelopes = [sensor.envelope or np.inf for sensor in rig.tracked]
    wanted = np.where(np.isnan(amplitude), SHARE_OF_SPAN * (high - low), np.abs(amplitude))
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
        _come_to_rest(trials, rest, amplitude, first_hold_ticks(lag_ticks))
    else:
        _come_to_rest(trials, rest, amplitude, FIRST_STEP_TICKS)
        lag_ticks = time_a_step(trials, rest, amplitude / 2)
    speeds = np.array([rig.max_rate(sensor) * rig.period_s for sensor in rig.tracked])
    unhurried = (STEEPEST * amplitude / speeds).max()
    return Bump(rest, amplitude, max(WIDTH_PER_LAG * lag_ticks, unhurried, SHORTEST_WIDTH_TICKS))


def _come_to_rest(trials: Trials, rest: Floats, amplitude: Floats, ticks: int) -> None:
    rig, applied = trials.rig, settle(trials, rest, amplitude, ticks).applied
    low, high = actuator_bounds(rig)
    position = (applied[len(applied) // 2 :].mean(axis=0) - low) / (high - low)
    at_limit = np.abs(position - 0.5) > 0.5 - LEAST_HEADROOM
    if at_limit.sum() > len(rig.actuators) - min(len(rig.tracked), len(rig.actuators)):
        raise LooprigError(
            f"{rig.actuator_names[int(at_limit.argmax())]} rests at its limit, so the rig cannot "
            f"move both ways. Choose a working point with --around {rig.tracked_names[0]}=VALUE."
        )
