"""Set actuators by hand for a while, for a step test or a wiring check.

The limits still hold. A rig that was safe is armed for that time, and is safe again after.

    looprig drive heater=40 --for 60
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import by_name, named_number, positive
from looprig.cli.report import Report, named_values


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("values", nargs="+", type=named_number, metavar="NAME=VALUE")
    parser.add_argument("--for", dest="seconds", type=positive, required=True, metavar="SECONDS")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        samples = client.drive(by_name(arguments.values), arguments.seconds)
    before, after = (
        dict(zip(samples.rig.sensor_names, row, strict=True))
        for row in samples.sensors[[0, -1]].tolist()
    )
    text = f"before  {named_values(before)}\nafter   {named_values(after)}"
    return Report({"before": before, "after": after}, text)
