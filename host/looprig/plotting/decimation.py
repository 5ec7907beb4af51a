"""Fewer points that draw the same line."""

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats

BUCKETS = 2000


def peak_indices(values: Floats, x: Floats | None = None) -> NDArray[np.intp]:
    """From each bucket its first, last, lowest and highest point, and a NaN if it has one.

    The buckets are equally wide in `x` if that rises, and else hold equally many points.
    """
    if len(values) <= 4 * BUCKETS:
        return np.arange(len(values))
    if x is None or not (x[1:] >= x[:-1]).all():
        x = np.arange(len(values), dtype=float)
    edges = np.union1d(np.searchsorted(x, np.linspace(x[0], x[-1], BUCKETS)), len(values))
    kept = [*edges[:-1], *(edges[1:] - 1)]
    for start, bucket in zip(edges, np.split(values, edges[1:-1]), strict=False):
        lowest, highest = bucket.argmin(), bucket.argmax()
        if np.isnan(bucket[lowest]) and not np.isnan(bucket).all():
            kept.append(start + lowest)
            lowest, highest = np.nanargmin(bucket), np.nanargmax(bucket)
        kept += [start + lowest, start + highest]
    return np.unique(kept)
