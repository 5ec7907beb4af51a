"""Figures in one style. They need no display, and users' names in them stay text."""

from looprig.plotting.figures import check_figure_output, draw, new_figure, save_figure
from looprig.plotting.tracking import Run, tracking_figure

__all__ = ["Run", "check_figure_output", "draw", "new_figure", "save_figure", "tracking_figure"]
