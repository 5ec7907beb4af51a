"""Algorithm 2 of the paper: a trajectory as a sum of delayed copies of the primitives."""

from collections.abc import Sequence

import numpy as np

from looprig_models.runtime.arrays import Floats

RIDGE = 1e-5
COPIES_PER_PRIMITIVE = 200


def plan_as_published(pairs: Sequence[tuple[Floats, Floats]], target: Floats) -> Floats:
    """The reference for `target`, one segment of a primitive's length at a time.

    Three things differ from the text. A ridge keeps the weights finite. A copy has one delay for
    all its channels. Segments are extended by their real neighbours, which smooths the joins.
    """
    ticks, channels = pairs[0][0].shape
    half = ticks // 2
    references, outputs = _delayed_copies(pairs, ticks + 2 * half)
    gram = outputs.T @ outputs
    ridge = RIDGE * gram.diagonal().max() * np.eye(len(gram))
    middle = references[half * channels :][: ticks * channels]
    solution = middle @ np.linalg.solve(gram + ridge, outputs.T)

    padded = np.pad(target, ((half, half + -len(target) % ticks), (0, 0)), mode="edge")
    starts = np.arange(0, len(target), ticks)
    origins = target[starts, None]
    segments = padded[starts[:, None] + np.arange(ticks + 2 * half)] - origins
    planned = (segments.reshape(len(starts), -1) @ solution.T).reshape(-1, ticks, channels)
    return np.asarray(planned + origins).reshape(-1, channels)[: len(target)]


def _delayed_copies(pairs: Sequence[tuple[Floats, Floats]], extended: int) -> Floats:
    """Steps 4 to 7, for the references and the outputs: a column for each copy."""
    ticks, channels = pairs[0][0].shape
    random = np.random.default_rng(0)
    copies = COPIES_PER_PRIMITIVE * len(pairs)
    columns = np.zeros((2, extended + 2 * ticks, channels, copies))
    for copy in range(copies):
        start = ticks // 2 + random.integers(extended + 1)
        pair = np.array(pairs[int(random.integers(len(pairs)))])
        columns[:, start : start + ticks, :, copy] = pair
    return columns[:, ticks:-ticks].reshape(2, -1, copies)
