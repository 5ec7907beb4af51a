"""Follow a trajectory, and return when it has been played.

looprig stream trajectory.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report, named_values
from looprig.streaming import add_trajectory_options, open_trajectory


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_trajectory_options(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        targets = open_trajectory(arguments.file, client.rig, arguments).targets(client.rig)
        samples = client.stream(targets).result()
    return Report({"mse": samples.mse}, f"Mean square error: {named_values(samples.mse)}")
