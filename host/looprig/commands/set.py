"""Give tracked sensors new set-points.

The controller follows them or, with none loaded, the board's fallback.

    looprig set y1=0.5 y2=-1
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import by_name, named_number
from looprig.cli.report import Report, named_values


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("values", nargs="+", type=named_number, metavar="NAME=VALUE")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    values = by_name(arguments.values)
    with connect(arguments) as client:
        client.set(values)
    return Report({"setpoints": values}, f"Heading for {named_values(values)}")
