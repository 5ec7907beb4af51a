"""A text file as a grid: its opening lines give the layout, and the rest follows in pieces."""

import itertools
import re
from collections.abc import Iterator

from looprig.tables.grid import Grid
from looprig.tables.options import DECIMAL_MARKS, SEPARATORS, TableOptions
from looprig.tables.text.layout import find_layout, may_be_row
from looprig.tables.text.lines import REMARK
from looprig.tables.text.parsing import RowParser

# A live pipe starts after this many rows; a file shows far more in its first piece.
FEWEST_OPENING_ROWS = 5
MOST_OPENING_LINES = 20_000
MOST_TITLE_LINES = 100
# The Arduino IDE's time of arrival, which comes in bursts and is not the time of sampling.
MONITOR_PREFIX = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ", re.MULTILINE)
OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"[^"]*$')


def read_text(pieces: Iterator[str], options: TableOptions, source: str) -> Grid:
    pieces = (MONITOR_PREFIX.sub("", piece) if ">" in piece else piece for piece in pieces)
    lines = _opening_lines(pieces, options.skip_lines)
    _join_broken_titles(lines)
    told = re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE) if lines else None
    separator = SEPARATORS.get(options.separator or "") or (told[1] if told else None)
    if told:
        lines[0] = ""
    layout = find_layout([REMARK.sub("", x) if "#" in x else x for x in lines], separator, source)
    reader = RowParser(layout, DECIMAL_MARKS.get(options.decimal or ""), source)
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
        rows = filter(may_be_row, lines[skipped:])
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
