"""Text for a terminal: harmless, and lined up in columns."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """A name from a file may hold control characters, which a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
