"""Whether the data can vouch for a design: one half designs it, and the other judges it."""

from collections.abc import Sequence

import numpy as np

from looprig_models.aivi.choice import Chooser
from looprig_models.aivi.task import Task
from looprig_models.aivi.value_iteration import Settings
from looprig_models.identification import Data, Model
from looprig_models.identification.data import lack_of_excitation

FEWEST_TICKS, FEWEST_TIME_SCALES, FEWEST_MOVES = 300, 15, 8


def shortage(task: Task, data: Data) -> str | None:
    """Why the data can support neither a detailed model nor a test of it."""
    needed = max(FEWEST_TICKS, FEWEST_TIME_SCALES * task.time_scale)
    if data.ticks < needed:
        needed_s = needed * task.rig.period_s
        return f"The data are too short to test it on. Record {needed_s:.4g} s or more."
    if data.interpolated:
        return "A log is slower than the rig, and hides its fastest behaviour. Record each tick."
    change = np.diff(data.u, axis=0)
    directions = np.sign(change) * (abs(change) > 1e-6)
    moves = np.sum((directions[1:] != 0) & (directions[1:] != directions[:-1]), axis=0)
    if moves.min() < FEWEST_MOVES:
        name = task.rig.actuator_names[moves.argmin()]
        return f"{name} moves too seldom to test it on. Record {FEWEST_MOVES} moves or more."
    return None


def fit_halves(task: Task, model: Model) -> tuple[list[Model], str | None]:
    """A model for each half of the data, or the reason why there are none."""
    if reason := shortage(task, model.data):
        return [], reason
    halves = model.data.halves()
    for half in halves:
        if reason := lack_of_excitation(task.rig, half):
            return [], f"In one half of the data, {reason}. Move each actuator throughout the log."
    return [model.refitted(half) for half in halves], None


def held_out_ratio(task: Task, model: Model, halves: Sequence[Model], settings: Settings) -> float:
    """The larger of the two cross-validated errors under load, over the predicted one."""

    def error(designing: Model, *judging: Model) -> float:
        chooser = Chooser(task, designing, judging, 1.0)
        verdict = chooser.analyse(settings)
        return (
            verdict.scores[-1].loaded_error if verdict and chooser.is_stable(settings) else np.inf
        )

    return float(max(error(*halves), error(*reversed(halves))) / error(model))
