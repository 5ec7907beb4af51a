"""Plot a recording or compare several, with tracking and step metrics.

Each run that is compared starts at time 0. An HTML page holds the metrics too.

    looprig plot
    looprig plot --run -2 --run -1 -o before-and-after.html
    looprig plot monday.mcap tuesday.mcap --run 1 --to 60 -o compared.pdf
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from looprig.cli.connecting import add_daemon
from looprig.cli.options import add_optional_output, unused_name
from looprig.cli.report import Report
from looprig.client.samples import Samples
from looprig.plotting import Run, check_figure_output, save_figure, tracking_figure
from looprig.recordings.metrics import ErrorTally, Step, find_steps
from looprig.recordings.selection import add_selection, selected
from looprig.recordings.shelf import LATEST, RECORDING_HELP, open_recording
from looprig.text_table import aligned
from looprig_protocol.errors import InputError

MOST_LISTED_STEPS = 12
STEP_HEADINGS = ["sensor", "step at (s)", "from", "to", "rise (s)", "overshoot (%)"]
STEP_HEADINGS += ["settling (s)", "final error"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="*", default=[LATEST], metavar="RECORDING", help=RECORDING_HELP
    )
    add_optional_output(parser, ".png, .pdf, .svg or .html; default: plot.png, then plot-2.png")
    add_selection(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    output = arguments.output or unused_name("plot.png", force=arguments.force)
    check_figure_output(output, force=arguments.force)
    runs = _chosen_runs(arguments)
    rig = next(iter(runs.values())).rig
    described: list[dict[str, Any]] = []
    errors, steps, shown = [["run", *ErrorTally(rig).table()[0]]], [["run", *STEP_HEADINGS]], {}
    for name, samples in runs.items():
        channels = [(x.sensor_names, x.tracked_names, x.actuator_names) for x in (rig, samples.rig)]
        if channels[0] != channels[1]:
            raise InputError(f"{name} is from a rig with other channels. Plot it by itself.")
        start_s = max(arguments.from_s, 0)
        tally = ErrorTally(rig)
        tally.add(samples)
        found = [step._replace(at_s=step.at_s + start_s) for step in find_steps(samples)]
        described.append({"name": name, **tally.figures(), "steps": [x._asdict() for x in found]})
        errors += [[name, *row] for row in tally.table()[1:] if tally.ticks]
        steps += [[name, *_step_cells(step)] for step in found[:MOST_LISTED_STEPS]]
        whole = Run.of(samples)
        shown[name] = whole._replace(t=whole.t + start_s)
    tables = [table for table in (errors, steps) if len(table) > 1]
    figure = tracking_figure(rig, shown, rig.name)
    save_figure(figure, output, force=arguments.force, tables=tables)
    ending = f"The plot is in {output}."
    if any(len(each["steps"]) > MOST_LISTED_STEPS for each in described):
        ending = f"These are a run's first {MOST_LISTED_STEPS} steps; --json has all.\n{ending}"
    text = "\n\n".join([*map(aligned, tables), ending])
    return Report({"file": output, "runs": described}, text)


def _chosen_runs(arguments: Namespace) -> dict[str, Samples]:
    recordings = [open_recording(name, arguments) for name in arguments.recordings]
    stems = [Path(recording.source).stem for recording in recordings]
    runs = {}
    for recording, stem in zip(recordings, stems, strict=True):
        name = stem if stems.count(stem) == 1 else recording.source
        for number in arguments.runs or [None]:
            label = name if number is None else f"{name} run {number}"
            runs[label] = selected(recording, number, arguments)
    return runs


def _step_cells(step: Step) -> list[str]:
    figures = ["never" if value is None else f"{value:.3g}" for value in step[2:]]
    return [step.sensor, f"{step.at_s:.7g}", *figures]
