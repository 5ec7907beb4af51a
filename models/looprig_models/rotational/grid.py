"""The coarse grid of a soft model. The look-ups take arrays or a controller's signals."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

MAX_TABLE_BYTES = 64_000_000
LAST_INSIDE = 1 - 1e-12


class Axis(NamedTuple):
    low: float
    high: float
    points: int = 11
    periodic: bool = False


class Grid:
    """Outside it the edge serves, since with no neuron firing the rig would run away."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = list(axes)
        self.shape = tuple(axis.points for axis in axes)
        self.size = math.prod(self.shape)
        self.low, high, points, self._periodic = np.array(axes, float).T
        self.span = high - self.low
        self._cells = points - 1
        self._strides = np.append(np.cumprod(points[:0:-1])[::-1], 1.0)

    def check_size(self, values_per_node: int) -> None:
        size = 8 * self.size * values_per_node
        if size > MAX_TABLE_BYTES:
            raise InputError(
                f"A grid of {' x '.join(map(str, self.shape))} = {self.size:,} points needs "
                f"{size // 10**6:,} MB, and the most is {MAX_TABLE_BYTES // 10**6} MB. Lower "
                "`points` in [[rotational.coordinate]], or leave out a parasite coordinate."
            )

    def nodes(self) -> Floats:
        """A row for each, in the order of a table's rows."""
        steps = np.indices(self.shape).reshape(len(self.shape), -1).T
        return np.asarray(self.low + steps * self.span / self._cells)

    def share(self, point: Any) -> Any:
        """From 0 to 1 along each axis. It is apart from the look-ups so that it can be fused."""
        return (point - self.low) / self.span

    def nearest(self, share: Any) -> tuple[Any, Any, Any]:
        """The competent neuron's row and centre, and the point as brought into the grid."""
        place = self._place(share)
        node = np.rint(place)
        width = self.span / self._cells
        row = (node @ self._strides).astype(np.int64)
        return row, self.low + node * width, self.low + place * width

    def corners(self, share: Any) -> tuple[Any, Any]:
        """The rows of the surrounding nodes, and their weights in multilinear interpolation.

        Many points at once need the shape (points, 1, axes).
        """
        offsets = np.array(list(itertools.product((0.0, 1.0), repeat=len(self.axes))))
        place = self._place(share)
        cell = np.floor(place)
        weights = np.prod(np.abs(place - cell - (1 - offsets)), axis=-1)
        return (cell @ self._strides + offsets @ self._strides).astype(np.int64), weights

    def _place(self, share: Any) -> Any:
        if self._periodic.any():
            share = share - np.floor(share * self._periodic)
        return np.clip(share, 0, LAST_INSIDE) * self._cells
