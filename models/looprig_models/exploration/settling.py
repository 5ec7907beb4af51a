"""Brings a closed loop to rest at a working point, or finds that it will not rest."""

import numpy as np

from looprig_models.exploration.step_timing import LONGEST_STEP_TICKS
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response, Trials
from looprig_protocol.errors import LooprigError

# In amplitudes. Near its target a rig has only to be calm; far from it, to have really stopped.
NEAR, CALM_DRIFT, STOPPED_DRIFT, CALM_SWING = 0.05, 0.02, 0.005, 0.1
RESTLESS_HOLDS = 3
APPROACH_HOLDS = 2


class Restless(LooprigError):
    """The loop keeps oscillating."""


def first_hold_ticks(lag_ticks: float) -> int:
    return round(2 * lag_ticks) + 4


def settle(
    trials: Trials, rest: Floats, amplitude: Floats, ticks: int, start: Floats | None = None
) -> Response:
    """Holds `rest` for `ticks`, and then ever longer until the rig is calm. Returns the last hold.

    From a `start`, it goes there slowly and as an exploration, free of the envelope, since
    coupled sensors may stray on the way.
    """
    rig, swings = trials.rig, list[float]()

    def follow(rows: Floats) -> Response:
        no_offsets = np.zeros((len(rows), len(rig.actuators)))
        return trials.follow(rows, rows, None if start is None else no_offsets)

    if start is not None and (np.abs(start - rest) > 2 * amplitude).any():
        follow(np.linspace(start, rest, APPROACH_HOLDS * ticks))
    while True:
        response = follow(np.tile(rest, (ticks, 1)))
        first, second = np.array_split((response.y[:, rig.tracked_indices] - rest) / amplitude, 2)
        drift = np.abs(second.mean(axis=0) - first.mean(axis=0))
        # Differences between neighbouring ticks show the noise, which is no oscillation.
        swing = (second.std(axis=0) - np.diff(second, axis=0).std(axis=0)).max()
        allowed = np.where(np.abs(second.mean(axis=0)) < NEAR, CALM_DRIFT, STOPPED_DRIFT)
        if swing < CALM_SWING and (drift < allowed).all():
            return response
        swings = [*swings, swing] if swing > max(CALM_SWING, drift.max()) else []
        is_lasting = len(swings) >= RESTLESS_HOLDS and swing > 0.7 * swings[-2]
        if is_lasting or ticks > LONGEST_STEP_TICKS:
            raise Restless(
                "The rig does not come to rest under this controller. Lower its gains, or look "
                "for a disturbance with `looprig watch`."
            )
        ticks *= 2
