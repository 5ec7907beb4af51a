"""Iterative learning control on one trajectory that the rig will repeat."""

from typing import NamedTuple

import numpy as np

from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.primitives import ilc
from looprig_models.primitives.closed_loop import ClosedLoop, expected_response
from looprig_models.primitives.learning import PAPER_TRIALS, Settings
from looprig_models.primitives.library import Library
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Trials

TRIALS = 6
SETTLING_WIDTHS = 10
# A full step would copy each trial's noise into the next.
STEP = 0.6


class Refined(NamedTuple):
    target: Floats
    reference: Floats
    """Both begin with `run_up` rows at rest, so that every repetition starts alike."""
    run_up: int
    mse: list[list[float]]
    """Of each trial, for each tracked sensor."""
    best: int
    diverged: bool


def refine(
    trials: Trials, library: Library, planner: PreviewFilter, target: Floats, settings: Settings
) -> Refined:
    """Starts from the `planner`'s reference. The primitives' trials give the closed-loop model."""
    amplitude, run_up = np.array(library.amplitude), library.ahead
    target = np.pad(target, ((run_up, 0), (0, 0)), mode="edge")
    rest, aim = target[0], planner.limits.aim_for(target) if planner.limits else target
    settling = np.tile(rest, (round(SETTLING_WIDTHS * library.width_ticks), 1))
    played: list[tuple[Floats, list[float]]] = []

    def rows(reference: Floats) -> tuple[Floats, Floats]:
        return np.vstack([settling, target]), np.vstack([settling, rest + amplitude * reference])

    def play(reference: Floats) -> Floats:
        y = trials.follow(*rows(reference)).y[len(settling) :, trials.rig.tracked_indices]
        played.append((reference, ((y - target)[run_up:] ** 2).mean(axis=0).tolist()))
        errors = ", ".join(f"{value:.3g}" for value in played[-1][1])
        trials.say(f"Trial {len(played)}: mean square error {errors}.")
        return np.asarray((y - rest) / amplitude)

    expected = expected_response(library.reference_model, library.width_ticks, len(rest))
    wanted = (aim - rest) / amplitude
    if settings.paper:
        update = ilc.gradient_update(play, expected, settings.regularisation or 0.0)
        start, most = wanted, settings.trials or PAPER_TRIALS
    else:
        pairs = [(given / amplitude, got / amplitude) for given, got in library.arrays()]
        model = ClosedLoop(expected, pairs, len(target))
        regularisation = settings.regularisation or ilc.REGULARISATION
        update = ilc.model_update(lambda: model, regularisation, STEP)
        start, most = (planner.reference_for(target) - rest) / amplitude, settings.trials or TRIALS
    learned = ilc.iterate(play, update, wanted, start, most)
    best = next(index for index, (tried, _) in enumerate(played) if tried is learned.reference)
    mse = [errors for _, errors in played]
    return Refined(*rows(learned.reference), len(settling) + run_up, mse, best, learned.diverged)
