"""A picture of a controller's learned state."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from looprig.plotting.figures import draw, new_figure
from looprig_models.adaptive.curves import learned_curves
from looprig_models.runtime import Description
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLUMNS = 2
MOST_LINES = 4
MOST_MARKED = 40


def learned_figure(
    rig: Rig, about: Description | None, learned: Mapping[str, Floats], status: Mapping[str, Any]
) -> "Figure":
    """A panel for each array. An arm's loads and Jacobian come first, around its posture."""
    curves = []
    if about and about.kind == "adaptive":
        curves = learned_curves(rig, about.origin, learned, status["sensors"])
    named = {name.partition(".")[2]: values for name, values in learned.items()}
    arrays = {name: values for name, values in named.items() if values.size > 1}
    numbers = [f"{name} = {each.item():.3g}" for name, each in named.items() if each.size == 1]
    title = f"What {status['controller']['name']} has learned\n{',  '.join(numbers)}"
    count = max(1, len(curves) + len(arrays))
    figure, panels = new_figure(
        -(-count // COLUMNS), min(count, COLUMNS), title=title.strip(), sharex=False
    )
    for curve in curves:
        axes = panels.pop(0)
        for label, values in curve.lines.items():
            draw(axes, curve.angles, values, label=label)
        axes.axvline(np.median(curve.angles), color="grey", linestyle=":")
        axes.set(title=curve.title, xlabel=curve.joint)
        axes.legend()
    for name, values in arrays.items():
        _draw_array(panels.pop(0), name, values)
    for unused in panels:
        unused.set_axis_off()
    return figure


def _draw_array(axes: "Axes", name: str, values: Floats) -> None:
    """A few long rows or columns are lines; anything else is a map."""
    axes.set_title(f"{name}, {' by '.join(map(str, values.shape))}")
    axes.locator_params(axis="x", integer=True)
    matrix = np.atleast_2d(values.squeeze())
    matrix = matrix.reshape(-1, matrix.shape[-1])
    matrix = matrix.T if len(matrix) > matrix.shape[1] else matrix
    if len(matrix) <= MOST_LINES < matrix.shape[1]:
        for row in matrix:
            draw(axes, np.arange(len(row)), row, marker="." if len(row) <= MOST_MARKED else "")
        return
    extreme = np.abs(matrix).max() or 1.0
    image = axes.imshow(matrix, aspect="auto", cmap="RdBu_r", vmin=-extreme, vmax=extreme)
    axes.figure.colorbar(image, ax=axes)
    axes.locator_params(axis="y", integer=True)
    axes.grid(False)
