"""Pairs each reading of the hand, which may be slow and late, with the joints that it shows."""

import math
from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import change
from looprig_models.graph import Tick
from looprig_protocol.rig.adaptive import LONGEST_CAMERA_DELAY_S


class Sighting(NamedTuple):
    fresh: Any
    """False while the reading is unchanged, and so the same picture as before."""
    moved: Any
    """The hand's movement since the picture before."""
    angles: Any
    """The joints when the picture was taken."""
    speed: Any
    """Their speed, `delay_s` ago."""


def sighting(tick: Tick, design: Design, q: Any, delay_s: Any) -> Sighting:
    rows = math.ceil(LONGEST_CAMERA_DELAY_S / design.period_s) + 1
    before = tick.state("joint_history", seed=np.broadcast_to(q, (rows, design.joints)))
    history = np.concatenate([q.reshape(1, -1), before])
    tick.store("joint_history", np.split(history, [rows])[0])
    ages = np.arange(rows + 1) - np.array([[0], [1]])
    interpolated = np.clip(1 - abs(ages - delay_s / design.period_s), 0, 1) @ history
    then, just_before = interpolated[0], interpolated[1]

    moved = change(tick, "last_hand", tick.tracked)
    fresh = design.size_squared(moved) > 0
    angles = np.where(fresh, then, tick.state("seen", seed=q))
    tick.store("seen", angles)
    return Sighting(fresh, moved, angles, (then - just_before) / design.period_s)
