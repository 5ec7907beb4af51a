"""Write a recording as CSV or as a MATLAB file.

The result is a log: each actuator's value is the one in force from its row on, and lost ticks
are left out. --raw gives every tick and every field as recorded.

    looprig export -o run.csv
    looprig export 20270102-143012-00 --run 2 -o run.mat
"""

import io
import re
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from looprig.cli.connecting import add_daemon
from looprig.cli.options import add_output
from looprig.cli.report import Report
from looprig.recordings.columns import Columns, log_columns, raw_columns
from looprig.recordings.selection import add_selection, selected
from looprig.recordings.shelf import add_recording, open_recording
from looprig.spreadsheet import csv_bytes
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.recording import RIG_ATTACHMENT

MAT_FORMAT = 1
LONGEST_MATLAB_NAME = 63


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser)
    add_output(parser, "a .csv or .mat file")
    parser.add_argument("--raw", action="store_true", help="every tick and field, as recorded")
    add_selection(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    output, (number, *more) = arguments.output, arguments.runs or [None]
    if output.suffix.lower() not in (".csv", ".mat"):
        raise InputError(f"Cannot export to {output}. End its name in .csv or .mat.")
    if more:
        raise InputError("Export one --run at a time.")
    check_output(output, force=arguments.force)
    recording = open_recording(arguments.recording, arguments)
    columns = (raw_columns if arguments.raw else log_columns)(
        selected(recording, number, arguments)
    )
    if output.suffix.lower() == ".csv":
        content = csv_bytes(columns.names, columns.values)
    else:
        content = _mat_bytes(columns, recording.attachments[RIG_ATTACHMENT].decode())
    write_atomically(output, content)
    data = {"file": output, "rows": len(columns.values), "columns": columns.names}
    return Report(data, f"Wrote {len(columns.values):,} rows to {output}.")


def _mat_bytes(columns: Columns, rig_text: str) -> bytes:
    """A variable for each column, under the nearest name that MATLAB allows."""
    from scipy.io import savemat

    about = {
        "format": MAT_FORMAT,
        "names": np.array(columns.names, object),
        "units": np.array([columns.units.get(name, "") for name in columns.names], object),
        "rig": rig_text,
    }
    variables: dict[str, Any] = {"looprig": about}
    for name, values in zip(columns.names, columns.values.T, strict=True):
        plain = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]", "_", name))
        plain = plain[: LONGEST_MATLAB_NAME - 4]
        variables[f"{plain}_{len(variables)}" if plain in variables else plain] = values
    file = io.BytesIO()
    savemat(file, variables, oned_as="column")
    return file.getvalue()
