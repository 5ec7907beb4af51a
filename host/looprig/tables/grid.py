"""What every file format comes down to: titled columns, and blocks of rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats

MAX_COLUMNS = 1000
LONGEST_TITLE = 200
BLOCK_ROWS = 65_536
WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d\u3010\u3011", "()[][]")
TITLE_WITH_UNIT = re.compile(r"(.*?)[\s_]*[(\[{]([^()\[\]{}]*)[)\]}]")


class Column(NamedTuple):
    position: int
    title: str
    """As the file has it, and empty if it has none."""
    name: str
    unit: str

    @classmethod
    def titled(cls, position: int, title: str, unit: str = "") -> "Column":
        title = " ".join(title[:LONGEST_TITLE].replace("\ufeff", "").split())
        name = title = re.sub(r"^'(?=[=+\-@])", "", title)  # As `spreadsheet_text` left it.
        parts = TITLE_WITH_UNIT.fullmatch(title.translate(WIDE_BRACKETS))
        if parts and not parts[2].isdigit():
            name, unit = parts[1], parts[2]
        return cls(position, title, name or title or str(position + 1), unit.strip("()[]{} "))

    def __str__(self) -> str:
        return repr(self.title[:60]) if self.title else f"column {self.position + 1}"


class Block(NamedTuple):
    lines: NDArray[np.int64]
    """Where each row stands in the file, from 1."""
    values: Floats
    """NaN where a cell holds no number."""
    texts: Mapping[int, Sequence[str]] = {}
    """The cells of the columns that hold more than numbers, by position."""

    def cell(self, row: int, position: int) -> str:
        if position in self.texts:
            return self.texts[position][row].strip()[:60]
        return f"{self.values[row, position]:.12g}"

    def is_empty(self, position: int) -> bool:
        return position in self.texts and not "".join(self.texts[position]).strip()


class Grid(NamedTuple):
    columns: list[Column]
    blocks: Iterator[Block]
    """None of them is empty."""
    form: str
    """How it was read, in words."""
    line_word: str = "line"


def blocks_of(values: NDArray[np.generic], lines: NDArray[np.int64]) -> Iterator[Block]:
    for start in range(0, len(values), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        yield Block(lines[rows], np.asarray(values[rows], float))
