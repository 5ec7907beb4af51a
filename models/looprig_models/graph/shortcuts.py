"""Cheaper nodes for some arithmetic. Each function gives None where it knows of none."""

from collections.abc import Callable
from typing import Any

import numpy as np

FEWEST_SLOW_ROWS = 5


def _is_constant(value: Any, number: float) -> bool:
    return isinstance(value, np.ndarray) and bool((value == number).all())


def _unless_neutral(number: float, *, either_side: bool) -> Callable[[Any, Any], Any]:
    def other_operand(left: Any, right: Any) -> Any:
        for kept, neutral in [(left, right), (right, left)][: 1 + either_side]:
            if _is_constant(neutral, number):
                return (
                    kept if np.broadcast_shapes(kept.shape, neutral.shape) == kept.shape else None
                )
        return None

    return other_operand


def _matrix_times_vector(matrix: Any, vector: Any) -> Any:
    """onnxruntime takes a flat vector on the right row by row, which is up to ten times slower."""
    if (matrix.ndim, vector.ndim) != (2, 1):
        return None
    if isinstance(matrix, np.ndarray):
        return vector @ matrix.T
    return (matrix @ vector.reshape(-1, 1)).ravel() if len(matrix) >= FEWEST_SLOW_ROWS else None


SHORTCUTS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: _unless_neutral(0, either_side=True),
    np.subtract: _unless_neutral(0, either_side=False),
    np.multiply: _unless_neutral(1, either_side=True),
    np.divide: _unless_neutral(1, either_side=False),
    np.matmul: _matrix_times_vector,
}
