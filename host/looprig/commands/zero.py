"""Take the encoders' present positions as their zero.

Move the rig to the position that the rig file gives as `zero_at` first. It must not be armed.

    looprig zero
    looprig zero angle
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sensors", nargs="*", metavar="SENSOR", help="default: every encoder")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.zero(*arguments.sensors)
        return Report(client.status(), "Zeroed.")
