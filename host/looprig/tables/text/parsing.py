"""Parses a piece of a table by the fastest of three ways that can be sure of it."""

import contextlib
import re
import struct
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from looprig.tables.grid import Block
from looprig.tables.stamps import STAMP
from looprig.tables.text.cells import bare_cells, decimal_mark, number_in, split, without_unit
from looprig.tables.text.layout import Layout
from looprig.tables.text.lines import COMMENT, REMARK
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

DECIMAL_SAMPLE_ROWS = 200
NUMBER_BYTES = b"0123456789+-.eE "
LINE_COMMENT = re.compile(r"\n[ \t]*[%/`]")
_decode_numbers = msgspec.json.Decoder(list[float]).decode


class RowParser:
    """Give `read` the pieces in order."""

    def __init__(self, layout: Layout, decimal: str | None, source: str) -> None:
        self._layout, self._source = layout, source
        self._separator, self._width = layout.separator, len(layout.columns)
        self._next_line = layout.first_row + 1
        self._wordy: set[int] = set()
        """The columns that held more than numbers in the last piece."""
        self.decimal = decimal

    def read(self, piece: str) -> Block | None:
        content = piece.encode()
        count = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
        first_line, self._next_line = self._next_line, self._next_line + count
        self.decimal = self.decimal or self._find_decimal(piece)
        lines = np.arange(first_line, first_line + count)
        plain = self._plain(content)
        if plain and not self._wordy and (values := self._as_json(plain, count)) is not None:
            return Block(lines, values)
        block = self._with_numpy(plain.decode(), lines) if plain else None
        block = block or self._cell_by_cell(piece, first_line)
        self._wordy = {*(block.texts if block else ()), *self._layout.suffixes}
        return block

    def _find_decimal(self, piece: str) -> str | None:
        if "." not in piece and ("," not in piece or (self._separator == "," and '"' not in piece)):
            return None
        lines = piece.split("\n")
        for sample in (lines[:: 1 + len(lines) // DECIMAL_SAMPLE_ROWS], lines):
            kept = (REMARK.sub("", line) for line in sample if line and not COMMENT.match(line))
            rows = [bare_cells(line, self._separator, self._layout.suffixes) for line in kept]
            try:
                if mark := decimal_mark(rows, self._separator, self._source):
                    return mark
            except InputError:
                if sample is lines:
                    raise
        return "." if self._separator == "," and '"' not in piece else None

    def _plain(self, content: bytes) -> bytes | None:
        """With decimal points, and no separator at the ends of the lines; None if that is risky."""
        gap = self._separator.encode()
        if self.decimal == ",":
            if b"." in content or gap == b",":
                return None
            content = content.replace(b",", b".")
        if content.endswith(gap + b"\n") and self._width - 1 not in self._wordy:
            content = content.replace(gap + b"\n", b"\n")
        return None if b"#" in content or content.isspace() or len(gap) > 1 else content

    def _as_json(self, content: bytes, count: int) -> Floats | None:
        """As one JSON array, full rows of bare numbers parse two to four times as fast."""
        gap = self._separator.encode()
        if gap == b" " and content.startswith(gap):
            return None
        skeleton = content.translate(None, NUMBER_BYTES.replace(gap, b""))
        if skeleton != (gap * (self._width - 1) + b"\n") * count:
            return None
        listed = (content if gap == b"," else content.replace(gap, b",")).replace(b"\n", b",")
        try:
            numbers = _decode_numbers(b"".join([b"[", memoryview(listed)[:-1], b"]"]))
        except msgspec.DecodeError:
            return None
        packed = struct.Struct(f"{len(numbers)}d").pack(*numbers)  # Twice as fast as np.array.
        return np.frombuffer(packed).reshape(count, -1) if numbers else None

    def _with_numpy(self, piece: str, lines: NDArray[np.int64]) -> Block | None:
        if self._wordy and (self.decimal == "," or len(self._wordy) == self._width):
            return None
        if '"' in piece and ' "' in piece:
            return None
        if (
            0 in self._wordy
            and any(x in piece for x in "%/`")
            and LINE_COMMENT.search("\n" + piece)
        ):
            return None
        kinds = [(str(at), object if at in self._wordy else float) for at in range(self._width)]
        between = None if self._separator == " " else self._separator
        try:
            rows = np.loadtxt(piece.split("\n")[:-1], kinds, None, between, quotechar='"', ndmin=1)
        except ValueError:
            return None
        if len(rows) != len(lines):
            return None
        return self._block(
            lines, [rows[name] if kind is float else rows[name].tolist() for name, kind in kinds]
        )

    def _cell_by_cell(self, piece: str, first_line: int) -> Block | None:
        numbers, rows = [], []
        separator, width = self._separator, self._width
        has_comments = any(mark in piece for mark in "#%/`")
        blank = f'{separator}" \t\xa0\ufeff\x1a'
        for number, line in enumerate(piece.split("\n"), first_line):
            if has_comments:
                line = "" if COMMENT.match(line) else REMARK.sub("", line)
            if line.strip(blank):
                cells = split(line, separator)
                rows.append(cells if len(cells) == width else self._fitted(cells, number, line))
                numbers.append(number)
        return self._block(np.array(numbers), list(zip(*rows, strict=True))) if rows else None

    def _block(self, lines: NDArray[np.int64], columns: Sequence[Floats | Sequence[str]]) -> Block:
        values, texts = np.empty((self._width, len(lines))), {}
        for position, column in enumerate(columns):
            if isinstance(column, np.ndarray):
                values[position] = column
                continue
            unit = self._layout.suffixes.get(position)
            bare = [without_unit(cell, unit) for cell in column] if unit else column
            values[position] = self._numbers(bare)
            if not np.isfinite(values[position]).all():
                texts[position] = column
        return Block(lines, values.T, texts)

    def _fitted(self, cells: list[str], number: int, line: str) -> list[str]:
        if len(cells) < self._layout.fewest_cells or "".join(cells[self._width :]).strip():
            raise InputError(
                f"{self._source}, line {number}: {line[:60]!r} has {len(cells)} cell(s) where the "
                f"table has {self._width} columns. Mend the line, or make it a comment with #."
            )
        return (cells + [""] * self._width)[: self._width]

    def _numbers(self, cells: Sequence[str]) -> Sequence[float] | Floats:
        if STAMP.fullmatch(cells[0].strip()) and STAMP.fullmatch(cells[-1].strip()):
            return np.full(len(cells), np.nan)
        decimal, joined = self.decimal or ".", "\n".join(cells)
        if "_" not in joined and (decimal == "." or "." not in joined):
            with contextlib.suppress(ValueError):
                pointed = cells if decimal == "." else joined.replace(",", ".").split("\n")
                return [float(cell or "nan") for cell in pointed]
        known = {cell: number_in(cell, decimal) for cell in set(cells)}
        if np.isnan(list(known.values())).all():
            return np.full(len(cells), np.nan)
        return [known[cell] for cell in cells]
