"""The port on which a view of the rig is offered to this computer alone."""

from argparse import ArgumentParser, ArgumentTypeError

from looprig.cli.options import whole_number
from looprig_protocol.errors import LooprigError

LOOPBACK = "127.0.0.1"


def add_port(parser: ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--port", type=_port, default=default, help=f"0 takes any free one; default: {default}"
    )


def port_refused(port: int, reason: str | None) -> LooprigError:
    return LooprigError(f"Cannot listen on port {port}: {reason}. Choose another with --port.")


def _port(text: str) -> int:
    if (port := whole_number(text)) > 65535:
        raise ArgumentTypeError(f"{text} is above 65535, the highest port")
    return port
