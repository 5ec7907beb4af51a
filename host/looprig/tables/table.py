"""An open table: its columns, its time, and its rows with their faults refused."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from looprig.tables.clock import Clock, Unclear, counts_rows, find_time
from looprig.tables.formats import read_grid, source_name
from looprig.tables.grid import Block, Column, Grid
from looprig.tables.matching import column_called, squashed
from looprig.tables.options import TableOptions
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

INDEX_TITLES = {"", "index", "idx", "unnamed0", "no", "nr", "row", "sample", "id"}


class Series(NamedTuple):
    """Finite values at times that rise."""

    lines: NDArray[np.int64]
    time_s: Floats
    values: Floats


def open_table(path: Path, options: TableOptions) -> "Table":
    return Table(source_name(path), read_grid(path, options), options)


class Table:
    """Its rows can be gone through once, and only a block of them is in memory at a time."""

    def __init__(self, source: str, grid: Grid, options: TableOptions) -> None:
        self.source, self.form, self.options = source, grid.form, options
        self.all_columns, self._line_word = grid.columns, grid.line_word
        first = next(grid.blocks, None)
        if first is None:
            raise InputError(f"{source} has no rows of numbers. Is it the right file?")
        self._blocks = itertools.chain([first], grid.blocks)
        self.clock: Clock | None = None
        self.time_problem: str | None = None
        """Why its rows have no times."""
        try:
            if not options.row_rate:
                self.clock = Clock(self._time_column(first), grid.columns, first, options)
        except Unclear as unclear:
            self.time_problem = f"{source} {unclear}"
        timing = self.clock.positions if self.clock else []
        others = [each for each in grid.columns if each.position not in timing]
        if any(each.title for each in grid.columns):
            others = [each for each in others if each.title or not first.is_empty(each.position)]
        self.index = next((each for each in others if self._is_index(each, first)), None)
        self.columns = [each for each in others if each != self.index]
        """Without the time, the index and a spreadsheet's margin."""

    def where(self, line: int) -> str:
        return f"{self.source}, {self._line_word} {line}"

    def blocks(self) -> Iterator[tuple[Block, Floats | None]]:
        """Each with its times, which are finite but may go back."""
        rows = 0
        for block in self._blocks:
            time_s = self._seconds(self.clock, block) if self.clock else None
            if self.options.row_rate:
                time_s = np.arange(rows, rows + len(block.lines)) / self.options.row_rate
            rows += len(block.lines)
            yield block, time_s

    def series(self, columns: Sequence[Column]) -> Iterator[Series]:
        """These columns, without the rows that repeat the one before."""
        if self.time_problem:
            raise InputError(self.time_problem)
        positions = [column.position for column in columns]
        last = Series(np.zeros(1, np.int64), np.array([-np.inf]), np.zeros((1, len(columns))))
        for block, time_s in self.blocks():
            assert time_s is not None
            values = block.values.take(positions, axis=1)
            if not np.isfinite(values).all():
                row, which = np.argwhere(~np.isfinite(values))[0]
                raise self.bad_cell(block, row, columns[which])
            series = Series(block.lines, time_s, values)
            if not (time_s[0] > last.time_s[0] and (time_s[1:] > time_s[:-1]).all()):
                series = self._without_repeats(last, series, block)
            if len(series.lines):
                last = Series(*(part[-1:] for part in series))  # type: ignore[arg-type]
                yield series

    def bad_cell(
        self, block: Block, row: int, column: Column, wanted: str = "number"
    ) -> InputError:
        cell = block.cell(row, column.position)
        problem = f"holds {cell!r}, which is no {wanted}" if cell else "is empty"
        return InputError(
            f"{self.where(block.lines[row])}: {column} {problem}. Mend the cell, or remove the row."
        )

    def _time_column(self, first: Block) -> Column:
        mapped = [column for name, column in self.options.map if name == "time"]
        if chosen := self.options.time or next(iter(mapped), None):
            return column_called(chosen, self.all_columns, self.source)
        return find_time(self.all_columns, first)

    def _is_index(self, column: Column, first: Block) -> bool:
        values = first.values[:, column.position]
        if squashed(column.title) not in INDEX_TITLES or len(values) < 2:
            return False
        if not any(each.title for each in self.all_columns):
            return column.position == 0 and self.clock is not None and counts_rows(values)
        if column.position:
            return counts_rows(values)
        # pandas keeps the old numbers of the rows that a filter has left.
        return bool((values[1:] > values[:-1]).all() and (values == values.round()).all())

    def _seconds(self, clock: Clock, block: Block) -> Floats:
        try:
            time_s = clock.seconds(block)
        except Unclear as unclear:
            raise InputError(f"{self.source} {unclear}") from None
        if not np.isfinite(time_s).all():
            raise self.bad_cell(block, int(np.isfinite(time_s).argmin()), clock.column, "time")
        return time_s

    def _without_repeats(self, last: Series, new: Series, block: Block) -> Series:
        lines, time_s, values = (np.concatenate(pair) for pair in zip(last, new, strict=True))
        steps = np.diff(time_s)
        repeats = (steps == 0) & (values[1:] == values[:-1]).all(axis=1)
        if (bad := (steps <= 0) & ~repeats).any():
            row = int(bad.argmax())
            assert self.clock
            now = block.cell(row, self.clock.column.position)
            if steps[row]:
                before = block.cell(row - 1, self.clock.column.position) if row else "later"
                problem = f"the time goes back from {before} to {now}. Sort or split the rows."
            else:
                problem = (
                    f"the time {now} comes twice, with {_listed(values[row])} and then "
                    f"{_listed(values[row + 1])}. Give each row a later time, or use --row-rate HZ."
                )
            raise InputError(f"{self.where(lines[row + 1])}: {problem}")
        return Series(new.lines[~repeats], new.time_s[~repeats], new.values[~repeats])


def _listed(values: Floats) -> str:
    return " ".join(f"{value:g}" for value in values[:6])
