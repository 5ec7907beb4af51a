"""The paper's rotational neural model: one neuron, and one rotation, for each cell of a grid."""

from typing import Any

import numpy as np

from looprig_models.rotational.grid import Grid
from looprig_models.rotational.rotations import NORM, augment, refresh, rotate

RETENTION = 0.9
"""Alpha of eq. 9."""


class SoftModel:
    """A neuron rotates its cell's centre into its output there, so the output is all it stores.

    `table` has a row of outputs for each node of the grid, as an array or a signal.
    """

    def __init__(self, grid: Grid, table: Any) -> None:
        self.grid, self.table = grid, table
        self._outputs = table.shape[1]

    def __call__(self, point: Any) -> Any:
        row, centre, inside = self.grid.nearest(self.grid.share(point))
        rotated = rotate(augment(inside), augment(centre), self._augmented(self.table[row]))
        return NORM * rotated[: self._outputs]

    def taught(self, point: Any, output: Any) -> tuple[Any, Any]:
        """The row that a sample belongs to, and its new outputs (eq. 9).

        The paper blends the angle and the plane apart, which fails across a change of sign: a
        stored 200 and a sample of -10 give -180. Here the rotation's end is blended.
        """
        row, centre, inside = self.grid.nearest(self.grid.share(point))
        introduced = rotate(augment(centre), augment(inside), self._augmented(output))
        blended = refresh(self._augmented(self.table[row]), introduced, RETENTION)
        return row, NORM * blended[: self._outputs]

    def _augmented(self, output: Any) -> Any:
        return augment(np.concatenate([output, np.zeros(len(self.grid.axes) - self._outputs)]))
