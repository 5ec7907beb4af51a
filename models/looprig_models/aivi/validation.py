"""Whether the data can vouch for a design: one half designs it, and the other judges it."""

from collections.abc import Sequence

import numpy as np

from looprig_models.aivi.analysis import Analysis, frequencies_for
from looprig_models.aivi.task import Task
from looprig_models.aivi.value_iteration import Designer, Settings
from looprig_models.identification import Model
from looprig_models.identification.data import lack_of_excitation
from looprig_protocol.rig import Rig

FEWEST_TICKS, FEWEST_TIME_SCALES = 300, 15


def fit_halves(task: Task, model: Model) -> tuple[list[Model], str | None]:
    """A model for each half of the data, or the reason why there are none."""
    rig: Rig = task.rig
    needed = max(FEWEST_TICKS, FEWEST_TIME_SCALES * task.time_scale)
    if model.data.ticks < needed:
        return (
            [],
            f"The data are too short to test it on. Record {needed * rig.period_s:.4g} s or more.",
        )
    if model.data.interpolated:
        return (
            [],
            "A log is slower than the rig, and hides its fastest behaviour. Record each tick.",
        )
    halves = model.data.halves()
    for half in halves:
        if reason := lack_of_excitation(rig, half):
            return [], f"In one half of the data, {reason}. Move each actuator throughout the log."
    return [model.refitted(half) for half in halves], None


def held_out_ratio(task: Task, model: Model, halves: Sequence[Model], settings: Settings) -> float:
    """The larger of the two cross-validated errors under load, over the predicted one."""
    frequencies = frequencies_for(task, model)

    def error(designing: Model, judging: Model) -> float:
        designer = Designer(designing, task.reference_model, task.rig.delay_ticks, task.time_scale)
        controller = designer.law(settings).in_loop(task.rig.delay_ticks)
        analysis = Analysis(task, judging, frequencies)
        if not analysis.is_stable(controller):
            return np.inf
        feedback, feedforward = np.split(controller.response(frequencies), [len(model.c)], axis=2)
        return analysis.score(feedback, feedforward, analysis.sensitivity(feedback)).loaded_error

    return float(max(error(*halves), error(*reversed(halves))) / error(model, model))
