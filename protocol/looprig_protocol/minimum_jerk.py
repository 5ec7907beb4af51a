"""The smoothest move from rest to rest, which lead-ins, fades and test paths all use."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Share = TypeVar("Share", float, "NDArray[np.float64]")

# It peaks at this many times its mean speed.
PEAK_SPEED = 1.875


def minimum_jerk(share: Share) -> Share:
    """The share of the way that is covered at this share of the time, from 0 to 1."""
    return share**3 * (10 - 15 * share + 6 * share * share)
