"""Follow a trajectory, and return when it has been played.

A file is checked to its end before anything moves. With --map, the sensors that have no column
hold still. Ctrl-C brings the rig to a smooth stop.

    looprig stream trajectory.csv
    looprig stream us06.csv --map y1=current --scale 0.2 --speed 2
    looprig stream reflow.xlsx --between ramps --band 5
    looprig stream trajectory.csv --dry-run --plot preview.png
    looprig stream --signal chirp --amplitude y1=0.5 --period 20 2 --for 120
    ./planner | looprig stream -
    looprig stream --pause
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import add_force, positive
from looprig.cli.report import Report, say
from looprig.client.client import Client
from looprig.client.samples import Samples
from looprig.plotting import Run, check_figure_output, save_figure, tracking_figure
from looprig.plotting.tracking import Sketch
from looprig.recordings.metrics import ErrorTally
from looprig.streaming import Trajectory, add_trajectory_options, open_trajectory
from looprig.streaming.band import Band
from looprig.streaming.options import by_channel, per_channel
from looprig.streaming.playing import PLANS, play, resting_values
from looprig.streaming.signals import add_signal_options, open_signal
from looprig.text_table import aligned
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.rig import Rig, load_rig

ORDERS = {"pause": "Paused.", "resume": "Resumed.", "abort": "Aborted."}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a table or recording; - for a pipe")
    add("--dry-run", action="store_true", help="check and describe it; needs no daemon")
    add("--plot", type=Path, metavar="FILE", help="draw it, as .png, .pdf, .svg or .html")
    add_force(parser)
    add("--replace", action="store_true", help="take over smoothly from the one that is playing")
    add("--plan", choices=PLANS, default="auto", help="how to plan the reference; default: auto")
    add(
        "--band",
        type=per_channel,
        action="append",
        metavar="[NAME=]X",
        help="wait at the start, and later on, while the rig is further off than X",
    )
    add("--band-timeout", type=positive, default=3600.0, metavar="SECONDS", help="default: 3600")
    add_daemon(parser)
    playing = parser.add_argument_group("the trajectory that is playing")
    for order in ORDERS:
        playing.add_argument(f"--{order}", dest="orders", action="append_const", const=order)
    add_signal_options(parser)
    add_trajectory_options(parser)


def run(arguments: Namespace) -> Report:
    _check_usage(arguments)
    if arguments.dry_run and not arguments.connect:
        return _dry_run(load_rig(arguments.rig), arguments)
    with connect(arguments) as client:
        for order in arguments.orders or []:
            if not client.status()["stream"]:
                raise LooprigError("No trajectory is playing.")
            client.request(order)
            return Report({"done": order}, ORDERS[order])
        return _dry_run(client.rig, arguments) if arguments.dry_run else _play(client, arguments)


def _check_usage(arguments: Namespace) -> None:
    if len([*filter(None, (arguments.file, arguments.signal)), *(arguments.orders or [])]) != 1:
        raise InputError("Give one of FILE, --signal, --pause, --resume and --abort.")
    if not arguments.signal and (arguments.amplitude or arguments.period or arguments.seconds):
        raise InputError(
            "--amplitude, --period and --for belong to --signal. A file takes --scale."
        )
    if arguments.dry_run and (arguments.orders or arguments.repeat == float("inf")):
        raise InputError("--dry-run needs a trajectory that ends.")
    if any(width <= 0 for _, width in arguments.band or []):
        raise InputError("--band must be above 0.")
    if arguments.file and str(arguments.file) != "-" and not arguments.file.exists():
        raise InputError(f"There is no file {arguments.file}.")
    if arguments.plot:
        check_figure_output(arguments.plot, force=arguments.force)


def _open(rig: Rig, arguments: Namespace, held: Mapping[str, float]) -> Trajectory:
    if arguments.signal:
        return open_signal(rig, arguments, held)
    return open_trajectory(arguments.file, rig, arguments)


def _play(client: Client, arguments: Namespace) -> Report:
    rig = client.rig
    trajectory = _open(rig, arguments, resting_values(client))
    held = resting_values(client)  # Checking a long file takes a while.
    widths = by_channel(arguments.band or [], rig.tracked_names, "--band")
    band = Band(client, widths, arguments.band_timeout) if widths else None
    tally, sketch = ErrorTally(rig), Sketch()
    ticks = first_tick = 0

    def on_samples(samples: Samples) -> None:
        nonlocal ticks, first_tick
        tally.add(samples)
        if arguments.plot and len(samples):
            first_tick = first_tick if ticks else samples.tick[0]
            part = Run.of(samples)
            sketch.add(part._replace(t=part.t + (samples.tick[0] - first_tick) * rig.period_s))
        ticks += len(samples)

    options = {"held": held, "plan": arguments.plan, "replace": arguments.replace, "band": band}
    try:
        lead_in_s = play(client, trajectory, on_samples, **options)
    except KeyboardInterrupt:
        ending = "hold where it is" if rig.on_abort == "hold" else "go to its safe values"
        say(f"Interrupted. The rig will come to a stop, and {ending}.")
        if ticks:
            say(aligned(tally.table()))
        raise
    finally:
        if arguments.plot and ticks:
            figure = tracking_figure(rig, {"measured": sketch.run()}, Path(trajectory.source).name)
            save_figure(figure, arguments.plot, force=arguments.force, tables=[tally.table()])
    duration_s, waited_s = max(ticks - 1, 0) * rig.period_s, band.waited_s if band else 0.0
    data = {"ticks": ticks, "duration_s": duration_s, "lead_in_s": lead_in_s, "waited_s": waited_s}
    waited = f", and waited {waited_s:g} s for the rig" if band else ""
    text = f"Played {duration_s:g} s of {trajectory.source}{waited}.\n{aligned(tally.table())}"
    return _report(tally.figures() | data, text, arguments)


def _dry_run(rig: Rig, arguments: Namespace) -> Report:
    trajectory, sketch, ticks = _open(rig, arguments, {}), Sketch(), 0
    low, high, fastest, last = np.inf, -np.inf, np.zeros(len(rig.tracked)), None
    for rows in trajectory.targets(rig):
        low, high = np.minimum(low, rows.min(axis=0)), np.maximum(high, rows.max(axis=0))
        moves = np.diff(rows, axis=0, prepend=rows[:1] if last is None else last)
        fastest = np.maximum(fastest, np.abs(moves).max(axis=0) * rig.rate_hz)
        if arguments.plot:
            t = np.arange(ticks, ticks + len(rows), dtype=float) * rig.period_s
            sketch.add(Run(t, np.full_like(rows, np.nan), rows))
        ticks, last = ticks + len(rows), rows[-1:]
    figures = zip(rig.tracked_names, np.column_stack([low, high, fastest]).tolist(), strict=True)
    sensors = {name: values for name, values in figures if name in trajectory.moving}
    table = [["sensor", "lowest", "highest", "fastest (a second)"]]
    for name in rig.tracked_names:
        table.append([name, *([f"{x:.5g}" for x in sensors.get(name, [])] or ["holds", "", ""])])
    if arguments.plot:
        figure = tracking_figure(rig, {"trajectory": sketch.run()}, Path(trajectory.source).name)
        save_figure(figure, arguments.plot, force=arguments.force, tables=[table])
    duration_s, keys = (ticks - 1) * rig.period_s, ("min", "max", "max_rate")
    ranges = {name: dict(zip(keys, values, strict=True)) for name, values in sensors.items()}
    text = (
        f"Would play {duration_s:g} s of {trajectory.source}, within the limits.\n{aligned(table)}"
    )
    return _report({"ticks": ticks, "duration_s": duration_s, "sensors": ranges}, text, arguments)


def _report(data: Mapping[str, Any], text: str, arguments: Namespace) -> Report:
    drawn = f"\nThe plot is in {arguments.plot}." if arguments.plot else ""
    return Report({**data, "plot": arguments.plot}, text + drawn)
