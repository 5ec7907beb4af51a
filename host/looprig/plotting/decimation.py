"""Fewer points that draw the same line."""

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats

BUCKETS = 2000


def peak_indices(values: Floats, buckets: int = BUCKETS) -> NDArray[np.intp]:
    """Both ends, and from each bucket the lowest, the highest and a NaN if it has one."""
    if len(values) <= 4 * buckets:
        return np.arange(len(values))
    size = -(-len(values) // buckets)
    padded = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    gaps = np.isnan(padded)
    lowest = np.where(gaps, np.inf, padded).argmin(axis=1)
    highest = np.where(gaps, -np.inf, padded).argmax(axis=1)
    first_gap = np.where(gaps.any(axis=1), gaps.argmax(axis=1), lowest)
    chosen = np.stack([lowest, highest, first_gap]) + size * np.arange(len(padded))
    return np.union1d(chosen.clip(max=len(values) - 1), [0, len(values) - 1])
