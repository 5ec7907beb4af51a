"""Reads a table's lines into blocks: all at once where they are plain, else cell by cell."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from looprig.tables.grid import Block, Grid
from looprig.tables.options import DECIMAL_MARKS, SEPARATORS, TableOptions
from looprig.tables.stamps import STAMP
from looprig.tables.text.cells import decimal_mark, number_in, split
from looprig.tables.text.layout import Layout, find_layout
from looprig.tables.text.lines import COMMENT
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

# A live pipe starts after this many rows; a file shows far more in its first piece.
FEWEST_OPENING_ROWS = 5
MOST_OPENING_LINES = 20_000
MOST_TITLE_LINES = 100
DECIMAL_SAMPLE_ROWS = 200
REMARK = re.compile(r"\s+#\s.*")
# The Arduino IDE's time of arrival, which comes in bursts and is not the time of sampling.
MONITOR_PREFIX = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ", re.MULTILINE)
OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"[^"]*$')
NUMBER_BYTES = b"0123456789+-.eE "
_decode_numbers = msgspec.json.Decoder(list[float]).decode


def read_text(pieces: Iterator[str], options: TableOptions, source: str) -> Grid:
    pieces = (MONITOR_PREFIX.sub("", piece) if ">" in piece else piece for piece in pieces)
    lines = _opening_lines(pieces, options.skip_lines)
    _join_broken_titles(lines)
    told = re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE) if lines else None
    separator = SEPARATORS.get(options.separator or "") or (told[1] if told else None)
    if told:
        lines[0] = ""
    layout = find_layout([REMARK.sub("", line) for line in lines], separator, source)
    reader = _Reader(layout, DECIMAL_MARKS.get(options.decimal or ""), source)
    opening = "\n".join(lines[layout.first_row :]) + "\n"
    blocks = filter(None, map(reader.read, itertools.chain([opening], pieces)))
    first = list(itertools.islice(blocks, 1))

    between = {mark: name for name, mark in SEPARATORS.items()}.get(layout.separator)
    form = [f"text with {between}s" if between and len(layout.columns) > 1 else "text"]
    form += ["decimal commas"] if reader.decimal == "," else []
    form += ["no header" if layout.header is None else f"header on line {layout.header + 1}"]
    return Grid(layout.columns, itertools.chain(first, blocks), ", ".join(form))


def _opening_lines(pieces: Iterator[str], skipped: int) -> list[str]:
    lines: list[str] = []
    for piece in pieces:
        lines += piece.split("\n")[:-1]
        rows = (x for x in lines[skipped:] if re.search(r"\d", x) and not COMMENT.match(x))
        if any(itertools.islice(rows, FEWEST_OPENING_ROWS, None)):
            break
        if len(lines) > skipped + MOST_OPENING_LINES:
            break
    return [""] * len(lines[:skipped]) + lines[skipped:]


def _join_broken_titles(lines: list[str]) -> None:
    """A spreadsheet's title may have a line break inside its quotes."""
    for at in range(min(len(lines) - 1, MOST_TITLE_LINES)):
        line = lines[at]
        if line.count('"') % 2 and OPEN_QUOTE.search(line) and '"' in lines[at + 1]:
            lines[at : at + 2] = "", f"{line} {lines[at + 1]}"


class _Reader:
    def __init__(self, layout: Layout, decimal: str | None, source: str) -> None:
        self._layout, self._source = layout, source
        self._separator, self._width = layout.separator, len(layout.columns)
        self._next_line = layout.first_row + 1
        self.decimal = decimal

    def read(self, piece: str) -> Block | None:
        count = piece.count("\n")
        first_line, self._next_line = self._next_line, self._next_line + count
        self.decimal = self.decimal or self._find_decimal(piece)
        values = self._plain(piece, count)
        if values is None:
            return self._cell_by_cell(piece, first_line)
        return Block(np.arange(first_line, first_line + count), values)

    def _find_decimal(self, piece: str) -> str | None:
        if "." not in piece and ("," not in piece or (self._separator == "," and '"' not in piece)):
            return None
        lines = [line for line in piece.split("\n") if not COMMENT.match(line)]
        for sample in (lines[:: 1 + len(lines) // DECIMAL_SAMPLE_ROWS], lines):
            rows = [split(line, self._separator) for line in sample if line]
            try:
                if mark := decimal_mark(rows, self._separator, self._source):
                    return mark
            except InputError:
                if sample is lines:
                    raise
        return "." if self._separator == "," and '"' not in piece else None

    def _plain(self, piece: str, count: int) -> Floats | None:
        """A piece in which every line is a full row of bare numbers; else None."""
        separator = self._separator
        if self.decimal == ",":
            if "." in piece or separator == ",":
                return None
            piece = piece.replace(",", ".")
        if piece.endswith(separator + "\n"):
            piece = piece.replace(separator + "\n", "\n")
        content, gap = piece.encode(), separator.encode()
        skeleton = content.translate(None, NUMBER_BYTES.replace(gap, b""))
        if skeleton == (gap * (self._width - 1) + b"\n") * count and len(gap) == 1:
            # As a JSON array the numbers parse two to four times as fast as with numpy.
            with contextlib.suppress(msgspec.DecodeError):
                listed = content[:-1].translate(bytes.maketrans(gap + b"\n", b",,"))
                numbers = _decode_numbers(b"[%b]" % listed)
                return np.fromiter(numbers, float, len(numbers)).reshape(count, -1)
        with contextlib.suppress(ValueError):
            if content.strip() and b"_" not in skeleton:
                between = None if separator == " " else separator
                lines = piece.split("\n")[:-1]
                values = np.loadtxt(lines, delimiter=between, comments=None, quotechar='"', ndmin=2)
                return values if values.shape == (count, self._width) else None
        return None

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
        if not rows:
            return None
        values, texts = np.empty((len(rows), width)), {}
        for position, column in enumerate(zip(*rows, strict=True)):
            values[:, position] = self._numbers(column)
            if not np.isfinite(values[:, position]).all():
                texts[position] = column
        return Block(np.array(numbers), values, texts)

    def _fitted(self, cells: list[str], number: int, line: str) -> list[str]:
        if len(cells) < self._layout.fewest_cells or "".join(cells[self._width :]).strip():
            raise InputError(
                f"{self._source}, line {number}: {line[:60]!r} has {len(cells)} cell(s) where the "
                f"table has {self._width} columns. Mend the line, or make it a comment with #."
            )
        return (cells + [""] * self._width)[: self._width]

    def _numbers(self, cells: Sequence[str]) -> Sequence[float] | Floats:
        decimal, joined = self.decimal or ".", "\n".join(cells)
        if "_" not in joined and (decimal == "." or "." not in joined):
            with contextlib.suppress(ValueError):
                return list(map(float, joined.replace(decimal, ".").split("\n")))
        if STAMP.fullmatch(cells[0].strip()) and STAMP.fullmatch(cells[-1].strip()):
            return np.full(len(cells), np.nan)
        known = {cell: number_in(cell, decimal) for cell in set(cells)}
        return [known[cell] for cell in cells]
