"""The CSV files that we write: exact numbers, and users' names kept as text."""

import csv
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from looprig_models.runtime.arrays import Floats

PIECE_ROWS = 10_000


def spreadsheet_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def csv_bytes(names: Sequence[str], values: "Floats") -> bytes:
    """Each number reads back as the same float. NaN is an empty cell."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(spreadsheet_text, names))
    pieces = [header.getvalue().encode()]
    for start in range(0, len(values), PIECE_ROWS):
        listed = msgspec.json.encode(values[start : start + PIECE_ROWS].tolist())
        pieces.append(listed[2:-2].replace(b"],[", b"\n").replace(b"null", b"") + b"\n")
    return b"".join(pieces)
