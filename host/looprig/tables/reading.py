"""A whole table at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from looprig.tables.grid import Column
from looprig.tables.matching import column_called
from looprig.tables.options import TableOptions
from looprig.tables.table import open_table
from looprig_models.runtime.arrays import Floats


class WholeTable(NamedTuple):
    source: str
    columns: list[Column]
    time_s: Floats
    values: Floats

    def column(self, channel: str, mapping: Mapping[str, str]) -> Floats:
        found = column_called(mapping.get(channel, channel), self.columns, self.source)
        return self.values[:, self.columns.index(found)]


def read_table(path: Path) -> WholeTable:
    table = open_table(path, TableOptions())
    _, time_s, values = map(np.concatenate, zip(*table.series(table.columns), strict=True))
    return WholeTable(table.source, table.columns, time_s, values)
