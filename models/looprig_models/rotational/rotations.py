"""The paper's abstract rotations. They take arrays or a controller's signals."""

from typing import Any

import numpy as np

NORM = 1e6
"""R and R_a, the common norm of the augmented vectors."""


def augment(vector: Any) -> Any:
    """Adds the dummy component that brings it to the common norm, and scales it to length 1."""
    scaled = vector / NORM
    return np.concatenate([scaled, np.sqrt(np.ones(1) - scaled @ scaled)])


def rotate(vector: Any, start: Any, end: Any) -> Any:
    """Applies the rotation that takes the unit vector `start` into `end` (eq. 7).

    As two reflections it needs no angle. The arccosine of vectors this near each other loses
    every digit, and equal vectors have no plane of rotation.
    """
    middle = start + end
    across = (middle @ vector) / (1 + start @ end)
    return vector - across * middle + 2 * (start @ vector) * end


def part_way(start: Any, end: Any, share: float) -> Any:
    """`start` turned by `share` (lambda_a) of the small angle to `end`."""
    between = start + share * (end - start)
    return between / np.sqrt(between @ between)


def refresh(stored: Any, introduced: Any, retention: float) -> Any:
    """Eqs. 9b to 9d with alpha as `retention`. As printed, 9c uses its own result."""
    overlap = retention * (stored @ introduced)
    weight = np.sqrt(overlap * overlap + (1 - retention**2)) - overlap
    return retention * stored + weight * introduced
