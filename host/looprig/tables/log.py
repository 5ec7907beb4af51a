"""A table as a log of a rig's sensors and actuators."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from looprig.cli.options import named_text
from looprig.tables.reading import read_table
from looprig_models.log import Log
from looprig_protocol.rig import Rig


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--map",
        type=named_text,
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help="the column that holds a channel of the rig",
    )


def read_log(path: Path, rig: Rig, arguments: Namespace) -> Log:
    """`arguments` has the options of `add_table_options`."""
    table, mapping = read_table(path), dict(arguments.map)
    assert table.time_s is not None
    y, u = (
        np.column_stack([table.column(name, mapping) for name in names])
        for names in (rig.sensor_names, rig.actuator_names)
    )
    return Log(table.time_s, y, u, str(path))
