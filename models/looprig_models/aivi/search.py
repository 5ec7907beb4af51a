"""A compass search, which needs no gradient and is content with infinite costs."""

from collections.abc import Callable

import numpy as np

from looprig_models.runtime.arrays import Floats

Cost = Callable[[Floats, float], float]
"""Of a point, given the cost to beat. Costly checks can wait until a point would beat it."""
WORTHWHILE = 0.004
ROUNDING = 0.06


def barrier(ratio: float, rounding: float = 0.0) -> float:
    """The logarithm of a ratio that should stay under 1, or 0 while it does.

    A search stalls on that sharp edge, since moving along it takes two settings at once. With a
    `rounding` it slides along, and ends within about that share of the edge.
    """
    excess = float(np.log(ratio + 1e-12))
    if not rounding:
        return max(excess, 0.0)
    return rounding * float(np.logaddexp(0, excess / rounding - 1.5))


def descend(
    cost: Cost, starts: list[Floats], directions: Floats, *, finest: float, budget: int
) -> tuple[Floats, float]:
    """The best point found, and its cost. Steps are `directions`, halved down to `finest`."""
    best, lowest = starts[0], np.inf
    for start in starts:
        if (value := cost(start, lowest)) < lowest:
            best, lowest = start, value
    moves, share = [sign * each for each in directions for sign in (1, -1)], 1.0
    seen = {best.round(6).tobytes()}
    while share >= finest and np.isfinite(lowest):
        before = lowest
        for move in moves:
            while (
                budget > 0
                and (key := (trial := best + share * move).round(6).tobytes()) not in seen
            ):
                seen.add(key)
                budget -= 1
                if not (value := cost(trial, lowest)) < lowest - WORTHWHILE * share:
                    break
                best, lowest = trial, value
        if lowest == before:
            share /= 2
    return best, lowest
