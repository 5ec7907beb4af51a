"""Plan the reference that makes the rig follow a trajectory (level L3), and write it as a table.

`stream` plans in the same way as it goes. Use this to look at the reference, to keep to limits
of your own, or for the published method. With --controller it needs no daemon.

    looprig plan path.csv -o planned.csv
    looprig plan path.csv --limit y1=-0.7:0.7 -o planned.csv
    looprig plan path.csv --paper --controller aivi.onnx -o planned.csv
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import numpy as np

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import add_output, named_text, number
from looprig.cli.report import Report
from looprig.commissioning.planned_file import check_plan_output, write_plan
from looprig.primitive_library import load_library
from looprig.streaming import add_trajectory_options, read_trajectory
from looprig.streaming.options import check_names
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.planning.published import plan_as_published
from looprig_models.runtime import Controller, Description
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.rig import Rig, load_rig


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add_output(parser, "the table to write; default: planned.csv", "planned.csv")
    add("--controller", type=Path, metavar="FILE.onnx", help="default: the daemon's")
    add(
        "--limit",
        type=_named_interval,
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="cut the trajectory off here, and aim far enough inside for the rig to stay there",
    )
    add("--paper", action="store_true", help="Algorithm 2, after `looprig primitives --paper`")
    add_daemon(parser)
    add_trajectory_options(parser)


def run(arguments: Namespace) -> Report:
    check_plan_output(arguments.output, force=arguments.force)
    rig, about, digest, held = _subject(arguments)
    check_names([name for name, _ in arguments.limit], rig.tracked_names, "--limit")
    limits = {sensor.name: sensor.limits for sensor in rig.tracked}
    for name, interval in arguments.limit:
        low, high = np.clip(interval, *limits[name] or interval)
        if low == high:
            raise InputError(f"--limit leaves {name} no room inside its `limits`, {limits[name]}.")
        limits[name] = (low, high)
    cut = np.transpose([each or (-np.inf, np.inf) for each in limits.values()])
    target = np.clip(read_trajectory(arguments.file, rig, arguments, held), *cut)
    library = load_library(rig, digest, paper=arguments.paper)
    if library is None and (arguments.paper or arguments.limit or not about.reference_model):
        command = "looprig primitives" + " --paper" * arguments.paper
        raise LooprigError(f"This controller has no primitives yet. Learn them with `{command}`.")
    if library and arguments.paper:
        method, run_up = "the primitives, as published", 0
        reference = plan_as_published(library.arrays(), target)
    else:
        planner = PreviewFilter.inverse_of(about.reference_model, len(rig.tracked))
        if library:
            planner = library.planner(list(limits.values()))
        method = "the primitives" if library and library.worthwhile else "the plain inverse"
        run_up = planner.ahead
        target, reference = map(np.concatenate, zip(*planner.plan([target]), strict=True))
    write_plan(arguments.output, rig, target, reference, run_up)
    return Report(
        {"file": arguments.output, "rows": len(target), "method": method},
        f"Planned {len(target)} rows with {method}. "
        f"Play them with `looprig stream {arguments.output}`.",
    )


def _subject(arguments: Namespace) -> tuple[Rig, Description, str, dict[str, float] | None]:
    """The rig, the controller to plan for with its digest, and where the sensors are."""
    if arguments.controller:
        rig, controller = load_rig(arguments.rig), Controller.load(arguments.controller)
        controller.description.check_fits(rig)
        return rig, controller.description, controller.digest, None
    with connect(arguments) as client:
        if (about := client.controller()) is None:
            raise LooprigError(
                "A plan is for one controller. Load it, or name it with --controller."
            )
        return client.rig, about, client.request("describe")["digest"], client.status()["sensors"]


def _named_interval(text: str) -> tuple[str, tuple[float, float]]:
    name, interval = named_text(text)
    ends = [number(end) for end in interval.split(":")]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ArgumentTypeError(f"write {text!r} as NAME=LOW:HIGH, with the lower value first")
    return name, (ends[0], ends[1])
