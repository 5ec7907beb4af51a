"""From logs to a controller file and its report."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from looprig_models.aivi.learning import MARGIN, Learned, learn, learn_as_published
from looprig_models.aivi.pid import PidTuner
from looprig_models.aivi.proposal import dead_times, propose
from looprig_models.aivi.rehearsal import Outcome, Rehearsal
from looprig_models.aivi.report import Prediction, TrainingReport
from looprig_models.aivi.task import Task
from looprig_models.aivi.validation import shortage
from looprig_models.identification import Data, Model, identify, prepare
from looprig_models.log import Log
from looprig_models.reference_model import from_settings
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig
from looprig_protocol.rig.reference_model import ReferenceModelSettings

SLOWEST_TICKS = 5000


class Training(NamedTuple):
    content: bytes
    """The controller's ONNX file."""
    report: TrainingReport
    pid: bytes | None
    """The tuned two-degree-of-freedom PID of the report, if one is stable."""


def train(
    rig: Rig,
    logs: Sequence[Log],
    *,
    seed: int = 0,
    paper: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Training:
    """Level L1. It raises an error that says why if the logs cannot give a stable controller."""
    say = progress or (lambda _: None)
    # More threads are slower on matrices this small, and would change the last digits.
    with threadpool_limits(1):
        data = prepare(rig, logs, seed)
        say(f"Fitting a model to {data.ticks} ticks.")
        model, settings, task = _pose(rig, data)
        rehearsal = Rehearsal(task, model, seed)
        say("Choosing among controllers.")
        learned = (
            learn_as_published(task, model, rehearsal, seed, say)
            if paper
            else learn(task, model, rehearsal)
        )
        say("Tuning a PID to compare with.")
        tuner = PidTuner(task, model, MARGIN)
        tuned = tuner.tune()
        pid = tuner.controller(*tuned) if tuned else None
        report = TrainingReport(
            method="paper" if paper else "default",
            **_describe(task, model),
            proposed_reference_model=None if rig.reference_model else _table(settings),
            predicted=_prediction(rig, rehearsal.run(learned.content)),
            pid=_prediction(rig, rehearsal.run(pid)) if pid else None,
            gain_margin=_gain_factor(learned.margin) if learned.margin else None,
            validated=not learned.doubt,
            held_out_ratio=learned.held_out_ratio,
            warnings=_warnings(task, model, learned),
        )
    return Training(learned.content, report, pid)


def _pose(rig: Rig, data: Data) -> tuple[Model, ReferenceModelSettings, Task]:
    """Only a first model tells whether the data are long enough to support it."""
    for simple in (False, True):
        model = identify(rig, data, simple=simple)
        settings = rig.reference_model or propose(rig, model)
        task = Task.of(rig, model, from_settings(settings, rig))
        if task.time_scale > SLOWEST_TICKS:
            raise InputError(
                f"The reference model takes {task.time_scale:.0f} ticks to respond, and at most "
                f"{SLOWEST_TICKS} can be learned. Lower `rate_hz`, or shorten its time constants."
            )
        if not shortage(task, data):
            break
    return model, settings, task


def _warnings(task: Task, model: Model, learned: Learned) -> list[str]:
    warnings = [learned.doubt] if learned.doubt else []
    if len(task.rig.tracked) > len(task.rig.actuators):
        warnings += ["More sensors are tracked than there are actuators, so errors will remain."]
    dead_ticks = np.array(dead_times(model, len(task.reference_model))) + task.rig.delay_ticks + 1
    for name, needed, channel in zip(
        task.rig.tracked_names, dead_ticks, task.reference_model, strict=True
    ):
        if needed > np.flatnonzero(channel.numerator)[0] + max(2, channel.lag_ticks / 5):
            warnings += [
                f"{name} answers later than its reference model does. Give the model a "
                f"`dead_time_s` of {(needed - task.rig.delay_ticks - 1) * task.rig.period_s:.3g}."
            ]
    return warnings


def _gain_factor(disk_margin: float) -> float:
    return (2 + disk_margin) / max(2 - disk_margin, 0.1)


def _table(settings: msgspec.Struct) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(settings).items() if value}


def _prediction(rig: Rig, outcome: Outcome) -> Prediction:
    error, loaded = (
        dict(zip(rig.tracked_names, row, strict=True)) for row in outcome.errors.tolist()
    )
    activity = outcome.score.activity.tolist()
    return Prediction(error, loaded, dict(zip(rig.actuator_names, activity, strict=True)))


def _describe(task: Task, model: Model) -> dict[str, Any]:
    rig, data, tracked = task.rig, model.data, task.rig.tracked_indices
    values = np.hstack(
        [data.y * data.y_scale + data.y_centre, data.u * data.u_scale + data.u_centre]
    )
    ends = np.column_stack([values.min(axis=0), values.max(axis=0)])
    steps = task.centre + np.outer([-1, 1], task.amplitude)
    steps = (steps * data.y_scale[tracked] + data.y_centre[tracked]).T
    equations = {rig.sensor_names[each.sensor]: each for each in model.structures}
    curves = zip(rig.actuator_names, model.curves, strict=True)
    return {
        "duration_s": data.ticks * rig.period_s,
        "covered": dict(
            zip(rig.sensor_names + rig.actuator_names, map(tuple, ends.tolist()), strict=True)
        ),
        "steps": dict(zip(rig.tracked_names, map(tuple, steps.tolist()), strict=True)),
        "orders": {name: each.order for name, each in equations.items()},
        "dead_time_s": {
            name: {
                actuator: ticks * rig.period_s
                for actuator, ticks in zip(rig.actuator_names, each.dead_times, strict=True)
            }
            for name, each in equations.items()
        },
        "curved": [name for name, curve in curves if curve.is_bent],
    }
