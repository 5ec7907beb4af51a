"""Remove the controller, and leave the rig to the board's fallback.

An armed rig stays armed.

    looprig unload
    looprig unload --shadow
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import mode_report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--shadow", action="store_true", help="remove the shadow instead")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.unload(shadow=arguments.shadow)
        return mode_report(client.status())
