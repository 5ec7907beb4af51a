"""Learn primitives on the rig, over the loaded controller (level L2).

The rig follows a small bump on each tracked sensor a few times. From then on `stream` and `plan`
use what was learned, if it beat the plain inverse on the rig. After an interruption, run it again
to go on. With --refine, it repeats one trajectory instead, and writes its best reference.

    looprig primitives
    looprig primitives --around T1=45 --around T2=40
    looprig primitives --refine lap.csv -o lap-refined.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import named_number, positive, whole_number
from looprig.cli.report import Report, named_values, say
from looprig.client.client import Client
from looprig.commissioning.collecting import duration
from looprig.commissioning.journal import Journal
from looprig.commissioning.live_trials import LiveTrials, armed
from looprig.commissioning.planned_file import check_plan_output, write_plan
from looprig.primitive_library import library_file, load_library, store_library
from looprig.streaming import add_trajectory_options, read_trajectory
from looprig.streaming.options import by_channel
from looprig_models.primitives.learning import Settings, learn_primitives
from looprig_models.primitives.library import Library
from looprig_models.primitives.refining import refine
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import usual_travel
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.requests import check_bounds
from looprig_protocol.rig import Rig


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for option, meaning in (("--around", "the working point"), ("--size", "the bump's height")):
        add(option, type=named_number, action="append", default=[], metavar="NAME=X", help=meaning)
    add("--trials", type=whole_number, metavar="N", help="the most for each primitive")
    add("--regularisation", type=positive, metavar="X", help="the paper's lambda; default: 0.01")
    add("--paper", action="store_true", help="the method as published, which takes far longer")
    add("--force", action="store_true", help="replace the stored primitives, or the output file")
    add("--restart", action="store_true", help="forget an interrupted run")
    add("--refine", type=Path, metavar="FILE", help="a trajectory to repeat and improve on")
    add("-o", "--output", type=Path, metavar="FILE.csv", help="where --refine writes its plan")
    add_daemon(parser)
    add_trajectory_options(parser)


def run(arguments: Namespace) -> Report:
    if bool(arguments.refine) != bool(arguments.output):
        raise InputError("--refine and -o go together. Primitives are stored with no -o.")
    if any(size <= 0 for _, size in arguments.size):
        raise InputError("--size must be above 0.")
    if arguments.trials == 0:
        raise InputError("--trials must be at least 1.")
    settings = Settings(arguments.paper, arguments.trials, arguments.regularisation)
    with connect(arguments) as client:
        rig, digest = client.rig, client.request("describe")["digest"]
        if digest is None:
            raise LooprigError(
                "Primitives belong to a controller, and none is loaded. Load one first; "
                "`looprig build pid` makes the simplest."
            )
        if arguments.refine:
            return _refine(client, digest, settings, arguments)
        file = library_file(rig, digest, paper=arguments.paper)
        if file.exists() and not arguments.force:
            raise InputError("This controller has its primitives. Learn them again with --force.")
        with armed(client) as was_armed:
            library, seconds = _learn(client, digest, settings, arguments, was_armed)
    return _report(rig, library, {"file": file, "rig_time_s": seconds})


def _learn(
    client: Client, digest: str, settings: Settings, arguments: Namespace, was_armed: bool
) -> tuple[Library, float]:
    rig, about = client.rig, client.controller()
    journal = _journal(library_file(rig, digest, paper=settings.paper), arguments.restart)
    trials = LiveTrials(client, journal)
    rest, (low, high) = trials.position(), usual_travel(rig.tracked)
    if not was_armed and any(each.safe_value in each.bounds for each in rig.actuators):
        rest = (low + high) / 2  # A cold heater cannot follow a bump on its way down.
    rest = _with_given(rig, rest, arguments.around, "--around")
    for sensor, value in zip(rig.tracked, rest, strict=True):
        check_bounds(sensor, value)
    amplitude = _with_given(rig, np.full(len(rest), np.nan), arguments.size, "--size")
    say(f"Working around {named_values(dict(zip(rig.tracked_names, rest, strict=True)))}.")
    model = about.reference_model if about else None
    library = learn_primitives(trials, model, rest, settings._replace(amplitude=amplitude)).library
    if client.request("describe")["digest"] != digest:
        journal.discard()
        raise LooprigError("Another controller was loaded meanwhile. Run this again.")
    store_library(rig, digest, library)
    journal.discard()
    return library, trials.seconds


def _refine(client: Client, digest: str, settings: Settings, arguments: Namespace) -> Report:
    rig = client.rig
    check_plan_output(arguments.output, force=arguments.force)
    target = read_trajectory(arguments.refine, rig, arguments, client.status()["sensors"])
    journal = _journal(library_file(rig, digest).with_suffix(".refine.json"), arguments.restart)
    trials = LiveTrials(client, journal)
    with armed(client) as was_armed:
        if (library := load_library(rig, digest)) is None:
            say("This controller has no primitives yet, so they come first.")
            library, _ = _learn(client, digest, Settings(), arguments, was_armed)
        planner = library.planner([sensor.limits for sensor in rig.tracked])
        refined = refine(trials, library, planner, target, settings)
    write_plan(arguments.output, rig, refined.target, refined.reference, refined.run_up)
    journal.discard()
    errors = [dict(zip(rig.tracked_names, mse, strict=True)) for mse in refined.mse]
    return Report(
        {
            "file": arguments.output,
            "mse": errors[refined.best],
            "trials": errors,
            "diverged": refined.diverged,
            "rig_time_s": trials.seconds,
        },
        "The error began to grow, so it stopped early.\n"
        * refined.diverged
        + f"Mean square error at first  {named_values(errors[0], 3)}\n"
        f"and in the best trial       {named_values(errors[refined.best], 3)}\n"
        f"Play it with `looprig stream {arguments.output}`.",
    )


def _report(rig: Rig, library: Library, data: dict[str, Any]) -> Report:
    plain, planned = (
        dict(zip(rig.tracked_names, score.mse, strict=True))
        for score in (library.plain, library.with_primitives)
    )
    without = "by the plain inverse" if library.reference_model else "with no planning"
    outcome = "`stream` and `plan` now use the primitives."
    if library.paper:
        outcome = "`looprig plan --paper` uses them."
    elif not library.worthwhile:
        outcome = f"They add too little to this controller, so it goes on {without}."
    lines = [
        *(["The error began to grow, so learning stopped early."] * library.diverged),
        f"Learned in {duration(data['rig_time_s'])}. Mean square error on a new trajectory:",
        f"  {without:<21} {named_values(plain, 3)}",
        f"  {'with primitives':<21} {named_values(planned, 3)}",
        outcome,
    ]
    used = library.worthwhile and not library.paper
    figures = {"mse": planned, "plain_mse": plain, "used": used, "diverged": library.diverged}
    return Report(data | figures, "\n".join(lines))


def _journal(result: Path, restart: bool) -> Journal:
    journal = Journal(result.with_suffix(".progress"))
    if restart:
        journal.discard()
    return journal


def _with_given(rig: Rig, values: Floats, given: list[tuple[str, float]], option: str) -> Floats:
    named = by_channel(given, rig.tracked_names, option)
    return np.array([named.get(*each) for each in zip(rig.tracked_names, values, strict=True)])
