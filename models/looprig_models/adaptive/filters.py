"""Small pieces of state that the arm's parts share."""

from typing import Any

import numpy as np

from looprig_models.graph import Tick


def change(tick: Tick, name: str, value: Any) -> Any:
    """Since the last tick; zero on taking over."""
    before = tick.state(name, seed=value)
    tick.store(name, value)
    return value - before


def low_pass_chain(tick: Tick, name: str, value: Any, smoothing: float, stages: int) -> Any:
    """Row i is `value` after i low-passes, for the cost of one product."""
    row = value.reshape(1, -1)
    before = tick.state(name, seed=np.broadcast_to(row, (stages + 1, value.size)))
    weights = np.zeros((stages + 1, stages + 2))
    weights[0, 0] = 1
    for stage in range(1, stages + 1):
        weights[stage] = smoothing * weights[stage - 1]
        weights[stage, stage + 1] = 1 - smoothing
    after = weights @ np.concatenate([row, before])
    tick.store(name, after)
    return after
