"""Reads a file into a Table."""

from pathlib import Path

import numpy as np

from looprig.tables.table import Table


def read_table(path: Path) -> Table:
    names = path.read_text("utf-8-sig").partition("\n")[0].split(",")
    values = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    return Table(str(path), names[1:], values[:, 1:], values[:, 0])
