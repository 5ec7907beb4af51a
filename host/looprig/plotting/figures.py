"""Making, drawing in and saving a figure. matplotlib is imported on first use."""

import base64
import html
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from looprig.plotting.decimation import peak_indices
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output, write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = (".png", ".pdf", ".svg", ".html")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "savefig.dpi": 130,
}
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>
body {{ font: 15px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }}
img {{ width: 100% }} table {{ border-collapse: collapse; margin: 1.5rem 0 }}
th, td {{ padding: .3rem .8rem; text-align: left; border-bottom: 1px solid #ddd }}
</style>
{body}</html>
"""
TextTable = Sequence[Sequence[str]]
"""Rows of cells. The first holds the headings."""


def new_figure(
    rows: int = 1, columns: int = 1, *, title: str = "", sharex: bool = True
) -> "tuple[Figure, list[Axes]]":
    """The axes come row by row. The style holds for the rest of the process."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(STYLE)
    figure = Figure(figsize=(10, 1.2 + 1.7 * max(rows, 2)), layout="constrained")
    if title:
        figure.suptitle(title)
    grid = figure.subplots(rows, columns, sharex="col" if sharex else False, squeeze=False)
    return figure, list(grid.flat)


def draw(axes: "Axes", x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    """`axes.plot` for one line of any length, with none of its peaks lost."""
    values, places = np.asarray(y, float), np.asarray(x, float)
    kept = peak_indices(values, places)
    if style.get("label", "").startswith("_"):
        style["label"] = f" {style['label']}"  # matplotlib hides a label that starts so.
    axes.plot(places[kept], values[kept], **style)


def check_figure_output(path: Path, *, force: bool) -> None:
    """Call it before the work starts."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw into {path}. End its name in {', '.join(FORMATS)}.")
    check_output(path, force=force)


def save_figure(
    figure: "Figure", path: Path, *, force: bool = False, tables: Sequence[TextTable] = ()
) -> None:
    """In the format that the name ends in. Only a page shows the `tables`."""
    check_figure_output(path, force=force)
    if (ending := path.suffix.lower()[1:]) != "html":
        return write_atomically(path, _rendered(figure, ending))
    title = figure.get_suptitle() or path.stem
    body = html_picture(figure, title) + "".join(map(html_table, tables))
    write_atomically(
        path, PAGE.format(title=html.escape(title), body=body).encode(errors="replace")
    )


def _rendered(figure: "Figure", ending: str) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=ending)
    return picture.getvalue()


def html_picture(figure: "Figure", alt: str) -> str:
    picture = base64.b64encode(_rendered(figure, "svg")).decode()
    return f'<img alt="{html.escape(alt)}" src="data:image/svg+xml;base64,{picture}">\n'


def html_table(table: TextTable) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    return f"<table>\n{row(table[0], 'th')}{''.join(row(x, 'td') for x in table[1:])}</table>\n"
