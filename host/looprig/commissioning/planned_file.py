"""A trajectory with the reference that gives it, as a table that `looprig stream` plays."""

from pathlib import Path

import numpy as np

from looprig.spreadsheet import csv_bytes
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.rig import Rig


def check_plan_output(path: Path, *, force: bool) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"A plan is a table, so end the name {path} in .csv.")
    check_output(path, force=force)


def write_plan(path: Path, rig: Rig, target: Floats, reference: Floats, run_up: int) -> None:
    """The `run_up` rows come before time 0: the reference must move before the rig should."""
    names = ["time", *rig.tracked_names, *(f"{name}_reference" for name in rig.tracked_names)]
    times = (np.arange(len(target)) - run_up) / rig.rate_hz
    write_atomically(path, csv_bytes(names, np.column_stack([times, target, reference])))
