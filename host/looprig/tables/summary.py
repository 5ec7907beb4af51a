"""What `looprig inspect` says about a table."""

from collections import Counter
from typing import Any

import numpy as np

from looprig.tables.grid import Block, Column
from looprig.tables.table import Table
from looprig.tables.text.cells import MISSING
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError


class _ColumnTally:
    def __init__(self, table: Table, column: Column) -> None:
        self._table, self.column = table, column
        self.low, self.high = np.inf, -np.inf
        self.numbers = self.missing = self.words = 0
        self.first_missing: int | None = None
        self.first_word: InputError | None = None

    def add(self, block: Block) -> None:
        values = np.ascontiguousarray(block.values[:, self.column.position])
        if not (finite := np.isfinite(values)).all():
            self._add_faults(block, np.flatnonzero(~finite).tolist())
            values = values[finite]
        self.numbers += len(values)
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)

    def _add_faults(self, block: Block, rows: list[int]) -> None:
        for row in rows:
            if block.cell(row, self.column.position).lower() in MISSING:
                self.missing += 1
                self.first_missing = self.first_missing or int(block.lines[row])
            else:
                self.words += 1
                self.first_word = self.first_word or self._table.bad_cell(block, row, self.column)


class _TimeTally:
    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf
        self.usual_step_s: float | None = None
        self.longest_step_s = 0.0
        self.counts: Counter[str] = Counter()
        self.first_lines: dict[str, int] = {}
        self._last: Floats = np.empty(0)

    def add(self, block: Block, time_s: Floats) -> None:
        steps = np.diff(np.append(self._last, time_s))
        self.low, self.high = time_s.min(initial=self.low), time_s.max(initial=self.high)
        self.longest_step_s = steps.max(initial=self.longest_step_s)
        if self.usual_step_s is None and (steps > 0).any():
            self.usual_step_s = float(np.sort(steps[steps > 0])[(steps > 0).sum() // 2])
        for oddity, found in (("goes back", steps < 0), ("repeats", steps == 0)):
            if found.any():
                self.counts[oddity] += int(found.sum())
                self.first_lines.setdefault(oddity, block.lines[found.argmax() - len(steps)])
        self._last = time_s[-1:]


def summarise(table: Table) -> dict[str, Any]:
    """A stray word among numbers is refused. What only some uses would refuse is a warning."""
    tallies, times, rows = [_ColumnTally(table, each) for each in table.columns], _TimeTally(), 0
    for block, time_s in table.blocks():
        rows += len(block.lines)
        for tally in tallies:
            tally.add(block)
        if time_s is not None:
            times.add(block, time_s)
    numeric = [tally for tally in tallies if tally.numbers and tally.numbers >= tally.words]
    for tally in numeric:
        if tally.first_word:
            raise tally.first_word
    if not numeric and not table.clock:
        raise InputError(f"{table.source} has no column of numbers. Is it the right file?")

    warnings = [table.time_problem] if table.time_problem else []
    warnings += [
        f"{table.where(line)}: the time {oddity} ({times.counts[oddity]} row(s) in all)."
        for oddity, line in times.first_lines.items()
    ]
    warnings += [
        f"{table.where(x.first_missing)}: {x.column} has no value ({x.missing} row(s) in all)."
        for x in numeric
        if x.first_missing is not None
    ]
    ignored = [f"{table.index} (an index)"] if table.index else []
    for tally in tallies:
        if tally not in numeric and tally.first_word and tally.numbers:
            warnings.append(str(tally.first_word))
        if tally not in numeric and (tally.words or tally.column.title):
            ignored.append(f"{tally.column} ({'text' if tally.words else 'empty'})")
    return {
        "kind": "table",
        "form": table.form,
        "rows": rows,
        "time": str(table.clock) if table.clock else None,
        "duration_s": None if table.time_problem else times.high - times.low,
        "usual_step_s": times.usual_step_s,
        "longest_step_s": times.longest_step_s or None,
        "columns": list(map(_described, numeric)),
        "ignored": ignored,
        "warnings": warnings,
    }


def _described(tally: _ColumnTally) -> dict[str, Any]:
    return {
        "name": tally.column.name,
        "unit": tally.column.unit,
        "number": tally.column.position + 1,
        "min": tally.low,
        "max": tally.high,
        "missing": tally.missing,
    }
