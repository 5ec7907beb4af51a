"""Check the port, the firmware and the link, and recommend delay_ticks.

It uses the running daemon, or starts one for a few seconds. It never arms the rig. The exit
status is 1 if a check fails.

    looprig doctor
    looprig doctor --for 30
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon
from looprig.cli.options import positive
from looprig.cli.report import Report
from looprig.doctor import examine


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--for",
        dest="seconds",
        type=positive,
        default=3.0,
        metavar="SECONDS",
        help="how long to measure the delay; default: 3",
    )
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    found = examine(arguments.rig, arguments.connect, arguments.seconds)
    return Report(found.as_dict(), found.text, found.failed)
