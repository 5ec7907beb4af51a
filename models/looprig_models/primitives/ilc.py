"""Experiment-driven iterative learning control (EDILC), as published and as we prefer it.

Signals here are moves from rest, in units of each sensor's amplitude.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from looprig_models.primitives.closed_loop import ClosedLoop
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats

REGULARISATION = 0.01
DIVERGED_RATIO, STALLED_RATIO = 2.0, 0.6
GOOD_COST = 2e-4
# Errors under this are the sensor's noise for all that planning cares, and so cannot diverge.
NEGLIGIBLE_COST = 1e-5
# The paper's mu = 0.01 puts the probe under one step of the converter.
PROBE_AMPLITUDES = 0.15

Play = Callable[[Floats], Floats]
"""Runs one trial with this reference, and returns the output."""
Update = Callable[[Floats, Floats, Floats], Floats]
"""The next reference, from the last one, its output and its error."""


class Learned(NamedTuple):
    reference: Floats
    output: Floats
    """Of the best trial."""
    costs: list[float]
    diverged: bool


def iterate(
    play: Play, update: Update, wanted: Floats, start: Floats, trials: int, thrifty: bool = False
) -> Learned:
    """Stops early if the error grows; if `thrifty`, also once it is small or shrinks little."""
    reference, costs = start, list[float]()
    tried = []
    while True:
        output = play(reference)
        error = wanted - output
        cost, best = float((error**2).mean()), min(costs, default=np.inf)
        tried.append((reference, output))
        costs.append(cost)
        diverged = cost > max(DIVERGED_RATIO * best, NEGLIGIBLE_COST)
        is_done = thrifty and (cost < GOOD_COST or cost > STALLED_RATIO * best)
        if diverged or is_done or len(costs) >= trials:
            return Learned(*tried[int(np.argmin(costs))], costs, diverged)
        reference = update(reference, output, error)


def gradient_update(
    play: Play, expected: list[TransferFunction], regularisation: float = 0.0
) -> Update:
    """Algorithm 1, where a second trial with the error played backwards gives the gradient.

    Eq. 12 has the wrong sign for E = Yd - Y, and so the step is added here.
    """
    pairs: list[tuple[Floats, Floats]] = []

    def update(reference: Floats, output: Floats, error: Floats) -> Floats:
        ticks = len(error)
        scale = PROBE_AMPLITUDES / max(np.abs(error).max(), np.finfo(float).eps)
        probe = scale * error[::-1]
        answer = play(reference + probe) - output
        pairs.append((probe, answer))
        rate = min(ClosedLoop(expected, data, ticks).learning_rate(ticks) for data in ([], pairs))
        descent = 2 / ticks * (answer[::-1] / scale - regularisation * reference)
        return np.asarray(reference + rate * descent)

    return update


def model_update(
    model: Callable[[], ClosedLoop], regularisation: float, step: float = 1.0
) -> Update:
    """Solves eq. 11 for the remaining error on the identified model, with no gradient trial."""

    def update(reference: Floats, _: Floats, error: Floats) -> Floats:
        return reference + step * model().reference_for(error, regularisation)

    return update
