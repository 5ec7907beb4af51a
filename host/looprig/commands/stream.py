"""Follow a trajectory, and return when it has been played.

looprig stream trajectory.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report, named_values
from looprig.tables import add_table_options, read_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_table_options(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    table = read_table(arguments.file)
    assert table.time_s is not None
    with connect(arguments) as client:
        times = np.arange(table.time_s[0], table.time_s[-1], client.rig.period_s)
        columns = [table.column(name, dict(arguments.map)) for name in client.rig.tracked_names]
        samples = client.run(np.column_stack([np.interp(times, table.time_s, c) for c in columns]))
    return Report({"mse": samples.mse}, f"Mean square error: {named_values(samples.mse)}")
