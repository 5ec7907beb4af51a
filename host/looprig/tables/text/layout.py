"""Finds the separator, the header and the first row among a table's opening lines."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from statistics import mode
from typing import NamedTuple

from looprig.tables.clock import is_time_title
from looprig.tables.grid import MAX_COLUMNS, Column
from looprig.tables.options import SEPARATORS
from looprig.tables.text.cells import MISSING, NUMERAL, bare_cells, is_value, split
from looprig.tables.text.lines import COMMENT
from looprig.tables.units import is_unit
from looprig_protocol.errors import InputError

SAMPLE_LINES = 40
LAST_LINES = 3


class Layout(NamedTuple):
    separator: str
    columns: list[Column]
    fewest_cells: int
    """A row with fewer was cut short."""
    first_row: int
    """An index into the lines, like `header`."""
    header: int | None
    suffixes: Mapping[int, str] = {}
    """The unit that follows each number of a column, as in 20.5 °C."""


class _Shape(NamedTuple):
    """What most rows look like."""

    cells: int
    filled: int
    """Without the empty cells at the end."""
    numeric: list[int]
    widest: int
    """A last column of notes may be there in only a few rows."""
    has_row_names: bool
    """R quotes a first column of them, and gives it no title."""


class _Titles(NamedTuple):
    line: int
    cells: list[str]
    commented: bool

    @property
    def names_time(self) -> bool:
        return any(map(is_time_title, self.cells))

    @property
    def are_units(self) -> bool:
        filled = [cell for cell in self.cells if cell.strip("- ")]
        return all(cell[0] in "([" or is_unit(cell) for cell in filled)


def find_layout(lines: Sequence[str], separator: str | None, source: str) -> Layout:
    # The end of the lines is past any title rows.
    sample = list(itertools.islice(filter(may_be_row, reversed(lines)), SAMPLE_LINES))[::-1]
    separator = separator or max(SEPARATORS.values(), key=lambda each: _digits_read(sample, each))
    suffixes = _suffixes([split(line, separator) for line in sample[-2:]])
    shape = _shape(sample, separator, suffixes, source)

    def first_that(test: Callable[[Sequence[str], _Shape], bool]) -> int | None:
        rows = ((at, line) for at, line in enumerate(lines) if may_be_row(line))
        return next((at for at, x in rows if test(bare_cells(x, separator, suffixes), shape)), None)

    first = first_that(_is_row) or 0
    full = first_that(_is_full) or first
    found = (_titles(at, lines[at], separator, shape) for at in range(max(first, full)))
    # Details such as "Gain,1,1" look like a row with a bad cell, until a header follows them.
    above = [x for x in found if x and (x.line < first or (x.names_time and not x.commented))]
    if any(x.names_time and x.line < first for x in above):
        above = [x for x in above if x.line < first]
    header, units = _choose_header(above)
    if header is None:
        first += _is_numbering([split(line, separator) for line in lines[first : first + 2]])
        _check_no_header_is_lost(lines[:first], separator, shape, source)
        columns = [Column.titled(at, "", suffixes.get(at, "")) for at in range(shape.filled)]
        return Layout(separator, columns, shape.filled, first, None, suffixes)

    # Whatever follows the header is data, so that a bad first row is refused and not skipped.
    first = (units or header).line + 1
    while first < len(lines) and re.fullmatch(r"[-=_+|\s,;]*", lines[first]):
        first += 1
    width = max(_filled(header.cells), shape.filled)
    unit_cells = [*(units.cells if units else []), *[""] * width]
    columns = [Column.titled(at, header.cells[at], unit_cells[at]) for at in range(width)]
    columns = [x._replace(unit=suffixes.get(x.position, x.unit)) for x in columns]
    return Layout(separator, columns, min(shape.cells, width), first, header.line, suffixes)


def _suffixes(rows: list[list[str]]) -> dict[int, str]:
    found = {}
    for position, cells in enumerate(zip(*rows, strict=False)):
        unit, *others = set(map(_unit_after, cells))
        if unit and not others:
            found[position] = unit
    return found


def _unit_after(cell: str) -> str:
    number = NUMERAL.match(cell.strip())
    rest = number.string[number.end() :].strip() if number else ""
    return rest if is_unit(rest) else ""


def may_be_row(line: str) -> bool:
    return bool(re.search(r"\d", line)) and not COMMENT.match(line)


def _comment(line: str) -> str:
    return marker[0] if (marker := COMMENT.match(line)) else ""


def _filled(cells: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _digits_read(sample: Sequence[str], separator: str) -> int:
    """The right separator leaves the most digits in cells that are values."""
    rows = [split(line, separator) for line in reversed(sample)]
    width = mode(map(len, rows[:LAST_LINES])) if rows else 0
    rows = [cells for cells in rows[: max(2, len(rows) // 2)] if len(cells) == width > 1]
    values = (x for cells in rows for x in cells[:MAX_COLUMNS] if is_value(x) or _unit_after(x))
    return sum(sum(map(str.isdigit, cell)) for cell in values)


def _shape(
    sample: Sequence[str], separator: str, suffixes: Mapping[int, str], source: str
) -> _Shape:
    every = (bare_cells(line, separator, suffixes) for line in sample)
    rows = [cells for cells in every if any(map(is_value, cells))]
    widest = max(map(len, rows), default=0)
    if not rows:
        raise InputError(f"{source} has no rows of numbers. Is it the right file, and complete?")
    # In a short file, title rows with a number in them may outnumber the data.
    last = rows[-min(max(LAST_LINES, len(rows) // 2), 2 * LAST_LINES + 1) :]
    width = mode(map(len, reversed(last)))
    if width > MAX_COLUMNS:
        raise InputError(
            f"{source} has {width:,} columns, and the most is {MAX_COLUMNS:,}. Give each "
            "channel a column, and each moment a row."
        )
    last, rows = ([cells for cells in some if len(cells) == width] for some in (last, rows))
    counts = [sum(map(is_value, column)) for column in zip(*last, strict=True)]
    numeric = [at for at, count in enumerate(counts) if 2 * count >= max(counts)]
    has_row_names = bool(re.match(r'"\d+"[^"]+$', sample[-1]))
    return _Shape(width, max(map(_filled, rows)), numeric, widest, has_row_names)


def _is_full(cells: Sequence[str], shape: _Shape) -> bool:
    return all(at < len(cells) and is_value(cells[at]) for at in shape.numeric)


def _is_row(cells: Sequence[str], shape: _Shape) -> bool:
    present = [cells[at].strip() for at in shape.numeric if at < len(cells)]
    values = sum(map(is_value, present))
    if 2 * values > len(shape.numeric):
        return True
    gaps = sum(cell.lower() in MISSING for cell in present)
    return values + gaps == len(shape.numeric) and is_value(present[0]) and len(present) == 2


def _titles(index: int, line: str, separator: str, shape: _Shape) -> _Titles | None:
    """The line as a title for each column, if it can be that."""
    comment = _comment(line)
    # A header that a program writes as a comment often has a separator of its own.
    others = [*SEPARATORS.values()] if comment or separator == " " else []
    text = line.removeprefix(comment)
    readings = [split(text, each) for each in (separator, *others)]
    for cells in [*readings, *([re.split(r"\s{2,}", text.strip())] if others else [])]:
        cells = [cell.strip() for cell in cells]
        if shape.has_row_names and len(cells) == shape.cells - 1:
            cells.insert(0, "")
        fits = (
            _filled(cells) <= (shape.cells if comment else shape.widest)
            and len(cells) >= shape.filled
        )
        has_names = not {cell.lower() for cell in cells} <= MISSING and text.strip("-=_+| ,;\t")
        if fits and has_names and not any(map(is_value, cells)):
            return _Titles(index, cells, bool(comment))
    return None


def _choose_header(above: list[_Titles]) -> tuple[_Titles | None, _Titles | None]:
    """The row of names, and the row of units below it if there is one."""
    # A spreadsheet pads a title with empty cells.
    named = [each for each in above if _filled(each.cells) > 1 or len(each.cells) == 1]
    sure = [each for each in named if each.names_time and not each.commented]
    choices = sure or [each for each in named if each.names_time or not each.commented] or named
    if not choices:
        return None, None
    header = choices[-1]
    if header.are_units and (earlier := [x for x in named if x.line == header.line - 1]):
        return earlier[0], header
    below = next((each for each in above if each.line == header.line + 1), None)
    if below is None or below.commented != header.commented:
        return header, None
    return header, below if below.are_units or _has_time_unit(header, below) else None


def _has_time_unit(header: _Titles, below: _Titles) -> bool:
    pairs = zip(header.cells, below.cells, strict=False)
    units = [unit.strip("()[] ").lower() for title, unit in pairs if is_time_title(title)]
    return any(is_unit(unit) or unit in ("", "-", "utc") or "mm" in unit for unit in units)


def _is_numbering(rows: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2. The rows below then start again from 0."""
    numbers = [cell for cell in rows[0] if cell]
    counts = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    return counts and bool(re.fullmatch(r"0(\.0*)?", rows[-1][0])) and rows[0] != rows[-1]


def _check_no_header_is_lost(
    above: Sequence[str], separator: str, shape: _Shape, source: str
) -> None:
    last = max((number for number, line in enumerate(above, 1) if line.strip()), default=0)
    for number, line in enumerate(above, 1):
        cells = split(line.removeprefix(_comment(line)), separator)
        if _filled(cells) > 1 and number == last and not _comment(line) and separator != " ":
            if _is_numbering([cells, ["0"]]):
                return
            problem = "is neither a header nor a row of numbers"
        elif len(cells) > 1 and any(map(is_time_title, cells)) and not any(map(is_value, cells)):
            problem = "is no header for these rows"
        else:
            continue
        if _filled(cells) != shape.filled:
            problem = f"has {_filled(cells)} cells, but the rows below have {shape.filled}"
        raise InputError(
            f"{source}, line {number}: {line[:60]!r} {problem}. Mend it, or pass over it with "
            f"--skip-lines {number}."
        )
