"""Keeps a planned trajectory's overshoot inside limits."""

from typing import NamedTuple

import numpy as np

from looprig_models.runtime.arrays import Floats

# The share of a step by which a loop may overshoot it, with some to spare.
OVERSHOOT = 0.15


class Limits(NamedTuple):
    """The aim keeps `margin` inside, and further for a while around steps and corners."""

    low: Floats
    high: Floats
    margin: Floats
    scale: Floats
    """A like size of move on each channel, since a step on one disturbs the others."""
    corner_ticks: int
    """A bend within this many ticks is a corner."""

    @property
    def ahead(self) -> int:
        return 2 * self.corner_ticks

    @property
    def behind(self) -> int:
        return 15 * self.corner_ticks

    def aim_for(self, rows: Floats) -> Floats:
        """Each row depends on the rows from `behind` before it to `ahead` after it."""
        step = self.corner_ticks
        padded = np.pad(rows / self.scale, ((self.behind, self.ahead), (0, 0)), mode="edge")
        bend = np.abs(padded[: -2 * step] - 2 * padded[step:-step] + padded[2 * step :]).max(axis=1)
        while (excess := len(bend) - len(rows)) > 0:
            # The running maximum doubles its reach each time.
            shift = min(excess, len(padded) - 2 * step - len(bend) + 1)
            bend = np.maximum(bend[shift:], bend[:-shift])
        margin = self.margin + OVERSHOOT * bend[:, None] * self.scale
        margin = np.minimum(margin, (self.high - self.low) / 4)
        return np.asarray(np.clip(rows, self.low + margin, self.high - margin))
