"""The part of a recording that a command works on."""

import math
from argparse import ArgumentParser, Namespace

from looprig.cli.options import number
from looprig.client.samples import Samples
from looprig.recordings.reading import Recording
from looprig_protocol.errors import InputError


def add_selection(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--run",
        dest="runs",
        type=int,
        action="append",
        metavar="N",
        help="only the Nth stream that was played; -1 is the last. `inspect` lists them",
    )
    for option, dest, default in (("--from", "from_s", -math.inf), ("--to", "to_s", math.inf)):
        parser.add_argument(
            option,
            dest=dest,
            type=number,
            default=default,
            metavar="SECONDS",
            help="counted from the start of the recording, or of the run",
        )


def selected(recording: Recording, run: int | None, arguments: Namespace) -> Samples:
    samples = recording.samples
    if run is not None:
        runs = recording.runs
        if not 1 <= abs(run) <= len(runs):
            raise InputError(f"{recording.source} has {len(runs)} run(s), and no --run {run}.")
        samples = runs[run - (run > 0)]
    t, slack_s = samples.t, samples.rig.period_s / 2
    part: Samples = samples[(t > arguments.from_s - slack_s) & (t < arguments.to_s + slack_s)]
    if not len(part):
        raise InputError(f"Nothing lies between --from and --to: it lasts from 0 to {t[-1]:g} s.")
    return part
