"""Splitting a line into cells, and the number in a cell."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from looprig.tables.stamps import STAMP
from looprig_protocol.errors import InputError

MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
NUMERAL = re.compile(r"[-+\u2212]?([.,]?\d+([.,'\u2019\xa0\u202f]\d+)*\.?([eE][-+]?\d+)?)")
SPACED_CELL = re.compile(r'"([^"]*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+|\S+(?: [(\[][^\s()\[\]]*[)\]])?)')
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}'\u2019 \xa0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in SPACED_CELL.findall(line)]
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def without_unit(cell: str, unit: str) -> str:
    return cell.strip().removesuffix(unit)


def bare_cells(line: str, separator: str, suffixes: Mapping[int, str]) -> list[str]:
    """`suffixes` has the unit that follows each number, for the columns that have one."""
    cells = split(line, separator)
    for at, unit in suffixes.items():
        if at < len(cells):
            cells[at] = without_unit(cells[at], unit)
    return cells


def is_value(cell: str) -> bool:
    """Whether it looks like data, in any locale."""
    cell = cell.strip()
    return bool(NUMERAL.fullmatch(cell) or STAMP.fullmatch(cell)) or cell.lower() == "nan"


def number_in(cell: str, decimal: str) -> float:
    """NaN if there is none."""
    text = cell.strip().replace("\u2212", "-")
    if GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    elif decimal == "," and "." in text:
        return math.nan
    try:
        return math.nan if "_" in text else float(text.replace(decimal, "."))
    except ValueError:
        return math.nan


def decimal_mark(rows: Sequence[Sequence[str]], separator: str, source: str) -> str | None:
    """None while no cell has a mark. Only 1,234 and 1.234 can be read both ways."""
    cells = [cell.strip() for row in rows for cell in row if "." in cell or "," in cell]
    proof, doubtful = {}, {}
    for cell in filter(NUMERAL.fullmatch, cells):
        readable = [mark for mark in ".," if not math.isnan(number_in(cell, mark))]
        if MAYBE_THOUSANDS.fullmatch(cell):
            doubtful[cell[-4]] = cell
        elif len(readable) == 1:
            proof[readable[0]] = cell
    if len(proof) == 1:
        return next(iter(proof))
    if proof or len(doubtful) > 1:
        first, second = (proof or doubtful).values()
        raise InputError(
            f"{source} has both {first} and {second}, so its decimal mark is unclear. Use one "
            "mark throughout, or give --decimal point or --decimal comma."
        )
    for mark, cell in doubtful.items():
        # Semicolons are the custom where the comma is the decimal mark.
        if separator != ";" if mark == "," else separator == ";" and _counts_past_1000(rows):
            raise InputError(
                f"In {source}, {cell} may be {cell.replace(mark, '')} or "
                f"{float(number_in(cell, mark))}. Give --decimal point or --decimal comma."
            )
        return mark
    return None


def _counts_past_1000(rows: Iterable[Sequence[str]]) -> bool:
    """Whether a column has both the likes of 950 and of 1.050."""
    return any(
        any("." in cell for cell in column) and any(cell.strip(" -").isdigit() for cell in column)
        for column in zip(*rows, strict=False)
    )
