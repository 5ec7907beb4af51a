"""From logs to a controller file and its report."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from looprig_models.aivi.choice import Chooser, settings_at
from looprig_models.aivi.law import Law
from looprig_models.aivi.pid import PidTuner
from looprig_models.aivi.proposal import propose
from looprig_models.aivi.rehearsal import Rehearsal
from looprig_models.aivi.report import Prediction, TrainingReport
from looprig_models.aivi.task import Score, Task
from looprig_models.aivi.validation import fit_halves, held_out_ratio
from looprig_models.aivi.value_iteration import Settings
from looprig_models.graph import Tick, build_controller
from looprig_models.identification import Model, identify, prepare
from looprig_models.log import Log
from looprig_models.reference_model import from_settings
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.rig import Rig

MARGIN, CAUTIOUS_MARGIN = 0.4, 1.0
"""Disk margins: a gain error of 1.5 or 23 degrees of lag, and of 3 or 53 degrees."""
WORST_HELD_OUT_RATIO = 5.0
SLOWEST_TICKS = 20_000


class Training(NamedTuple):
    content: bytes
    """The controller's ONNX file."""
    report: TrainingReport
    pid: bytes | None
    """The tuned two-degree-of-freedom PID of the report, if one is stable."""


class Learned(NamedTuple):
    content: bytes
    margin: float | None
    held_out_ratio: float | None
    doubts: list[str]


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
    if len(rig.tracked) > len(rig.actuators):
        notes = [
            "More sensors are tracked than there are actuators, so errors can only be shared out."
        ]
    else:
        notes = []
    # More threads are slower on matrices this small, and would change the last digits.
    with threadpool_limits(1):
        data = prepare(rig, logs, seed)
        say(f"Fitting a model to {data.ticks} ticks.")
        model = identify(rig, data)
        settings = rig.reference_model or propose(rig, model)
        task = Task.of(rig, model, from_settings(settings, rig))
        if task.time_scale > SLOWEST_TICKS:
            raise InputError(
                f"The reference model takes {task.time_scale:.0f} ticks to respond, and at most "
                f"{SLOWEST_TICKS} can be learned. Lower `rate_hz`, or shorten its time constants."
            )
        rehearsal = Rehearsal(task, model, seed)
        rehearse = cache(rehearsal.run)
        say("Choosing among controllers.")
        learned = _learn(task, model, rehearsal, rehearse)
        _check_rehearsal(task, rehearse(learned.content)[0])
        say("Tuning a PID to compare with.")
        tuner = PidTuner(task, model, MARGIN)
        tuned = tuner.tune()
        pid = build_law(task, model, tuner.law(*tuned), "pid") if tuned else None
        report = TrainingReport(
            method="paper" if paper else "default",
            **_describe(task, model),
            proposed_reference_model=None if rig.reference_model else _table(settings),
            predicted=_prediction(rig, *rehearse(learned.content)),
            pid=_prediction(rig, *rehearse(pid)) if pid else None,
            gain_margin=(2 + learned.margin) / max(2 - learned.margin, 0.1)
            if learned.margin
            else None,
            validated=not learned.doubts,
            held_out_ratio=learned.held_out_ratio,
            doubts=learned.doubts + notes,
        )
    return Training(learned.content, report, pid)


def build_law(task: Task, model: Model, law: Law, kind: str = "aivi") -> bytes:
    def trace(tick: Tick) -> Any:
        return law.trace(tick, task.rig, model)

    return build_controller(task.rig, trace, kind=kind, reference_model=task.reference_model)


def _learn(
    task: Task,
    model: Model,
    rehearsal: Rehearsal,
    rehearse: Callable[[bytes], tuple[Score, Floats]],
) -> Learned:
    """As brisk as held-out data can vouch for; failing that, with a wide margin."""
    halves, doubt = fit_halves(task, model)
    attempts = [(halves, MARGIN), (halves, CAUTIOUS_MARGIN)] if halves else []
    for witnesses, margin in [*attempts, ([], CAUTIOUS_MARGIN)]:
        chooser = Chooser(task, model, witnesses, margin)
        if (start := chooser.by_analysis()) is None:
            continue
        ratio = held_out_ratio(task, model, witnesses, settings_at(start)) if witnesses else None
        if ratio and ratio > WORST_HELD_OUT_RATIO:
            continue

        def build(settings: Settings, chooser: Chooser = chooser) -> bytes:
            return build_law(task, model, chooser.designer.law(settings))

        settings, margin = chooser.by_rehearsal(
            start, rehearsal, lambda each: rehearse(build(each))[0]
        )
        doubt = doubt or "The two halves of the data disagree about the rig. Record a longer log."
        return Learned(build(settings), margin, ratio, [] if witnesses else [doubt])
    raise LooprigError(
        "No controller is stable on the model that these logs give, so none was written. Record a "
        "longer log with larger moves, and check `delay_ticks` and the columns."
    )


def _check_rehearsal(task: Task, score: Score) -> None:
    """A loop that runs away once an actuator saturates is unstable too."""
    if not max(score.error, score.loaded_error) < 10 * np.sum(task.amplitude**2) + 100:
        raise LooprigError(
            "Every controller ran away on the fitted model, so none was written. Ask for a slower "
            "reference model, or record a log nearer to where the rig will work."
        )


def _table(settings: msgspec.Struct) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(settings).items() if value}


def _prediction(rig: Rig, score: Score, errors: Floats) -> Prediction:
    error, loaded = (dict(zip(rig.tracked_names, row, strict=True)) for row in errors.tolist())
    activity = np.broadcast_to(score.activity, len(rig.actuators)).tolist()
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
        "curved": [name for name, curve in curves if len(curve.x) > 2],
    }
