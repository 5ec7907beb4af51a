"""Rows of text, lined up for a terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A file's names may hold control characters, which must not reach the terminal."""
    cells = [[x if x.isprintable() else repr(x)[1:-1] for x in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
