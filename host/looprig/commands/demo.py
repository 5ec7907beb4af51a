"""Run the whole stack on a simulated board, and compare our best method with a PI.

It starts a board and a daemon of its own, makes the controller, streams a trajectory, and
saves a picture. Your rigs and their recordings are not touched.

    looprig demo
    looprig demo wheel
    looprig demo rc trajectory.csv --map y1=left --map y2=right -o mine.png
"""

import importlib
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.options import add_json, add_optional_output, add_seed, unused_name
from looprig.cli.report import Report
from looprig.demos import demo_names
from looprig.demos.stage import Demo
from looprig.demos.stage.results import error_table, errors_by_period, picture
from looprig.demos.stage.running import play_both, rig_text
from looprig.plotting import check_figure_output, save_figure
from looprig.streaming import add_trajectory_options, read_trajectory
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import parse_rig

DEFAULT_DEMO = "rc"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        default=DEFAULT_DEMO,
        metavar="DEMO",
        help=f"{', '.join(demo_names())}; default: {DEFAULT_DEMO}",
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="your own trajectory")
    add_trajectory_options(parser)
    add_optional_output(parser, "the picture; default: demo-DEMO.png")
    add_seed(parser)
    add_json(parser)


def run(arguments: Namespace) -> Report:
    name, file = _demo_and_file(arguments.name, arguments.file)
    output = arguments.output or unused_name(f"demo-{name}.png", force=arguments.force)
    check_figure_output(output, force=arguments.force)
    demo: Demo = importlib.import_module(f"looprig.demos.{name}").DEMO
    rig = parse_rig(rig_text(demo))
    target = read_trajectory(file, rig, arguments) if file else demo.trajectory(rig)

    runs = play_both(demo, target, arguments.seed)
    save_figure(picture(runs, demo.events), output, force=arguments.force)
    baseline, ours = (
        {"method": method, "mse": samples.mse, "periods": errors_by_period(samples, demo.events)}
        for method, samples in runs.items()
    )
    return Report(
        {"demo": name, **ours, "baseline": baseline, "plot": output},
        f"{error_table(runs, demo.events)}\nThe picture is in {output}.",
    )


def _demo_and_file(name: str, file: Path | None) -> tuple[str, Path | None]:
    """A file alone is for the default demo."""
    if name in demo_names():
        return name, file
    if file is None and (Path(name).suffix or Path(name).is_file()):
        return DEFAULT_DEMO, Path(name)
    raise InputError(f"There is no demo {name!r}: {suggest(name, demo_names())}")
