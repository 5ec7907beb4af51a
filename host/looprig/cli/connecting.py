"""How a command finds its daemon."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from looprig.cli.options import add_json, add_rig

if TYPE_CHECKING:
    from looprig.client.client import Client


def add_daemon(parser: ArgumentParser) -> None:
    add_rig(parser)
    parser.add_argument(
        "--connect",
        metavar="HOST[:PORT]",
        help="use the daemon on another machine, with no rig file; see `looprig keys --help`",
    )
    add_json(parser)


def connect(arguments: Namespace) -> "Client":
    from looprig.client.client import Client  # Commands that work on a file need no ZeroMQ.

    return Client(arguments.rig, connect=arguments.connect)
