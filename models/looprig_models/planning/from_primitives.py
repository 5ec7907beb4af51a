"""Level L3: the filter that plans any trajectory from the measured primitives."""

import math
from collections.abc import Sequence

import numpy as np

from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.primitives.shapes import Bump
from looprig_models.runtime.arrays import Floats

WIDTHS_AHEAD, WIDTHS_BEHIND = 1.0, 14.0
KNOTS_PER_WIDTH = 4
RIDGES = np.geomspace(1e-5, 10, 13)
SMOOTHING_WIDTHS = 3.0
HARMLESS_NOISE_GAIN = 25
FADING_WIDTHS = 3.0


def fit_planner(
    pairs: Sequence[tuple[Floats, Floats]], bump: Bump, plain: PreviewFilter
) -> PreviewFilter:
    """The filter that turns each pair's output into its reference, by least squares.

    Algorithm 2 fits delayed copies of the outputs to each trajectory, and sums the references
    with the same weights. With a copy at every delay that is one time-invariant filter, so it is
    fitted once. What the primitives cannot express, the ridge leaves to the `plain` planner. The
    correction acts on the trajectory's changes, so a constant target is its own reference.
    """
    from scipy.signal import fftconvolve, lfilter  # Takes a second, which --help need not.

    channels, amplitude = len(bump.rest), bump.amplitude
    ahead = plain.ahead + math.ceil(WIDTHS_AHEAD * bump.width_ticks)
    length = ahead + max(math.ceil(WIDTHS_BEHIND * bump.width_ticks), len(plain.taps))
    basis = _tap_basis(length, ahead, bump.width_ticks)
    # The trials followed each other, so the tail of one is the true history of the next.
    reference, output = (np.concatenate(side) for side in zip(*pairs, strict=True))
    missing = (reference - plain.reference_for(output)) / amplitude
    filtered = fftconvolve((output / amplitude)[:, :, None], basis[:, None], axes=0)[ahead:]
    rows = np.hstack([filtered.reshape(len(filtered), -1)[: len(output)], missing])[:-ahead]
    # Trajectories are slower than the bump, so slow errors count for more.
    pole = math.exp(-1 / (SMOOTHING_WIDTHS * bump.width_ticks))
    rows = lfilter([1 - pole], [1, -pole], rows - rows.mean(axis=0), axis=0)
    # The more the plain planner amplifies the sensors' noise, the more of it must be kept out.
    noise_gain = np.abs(plain.taps).sum(axis=0).max()
    window = np.hanning(math.ceil(min(noise_gain / HARMLESS_NOISE_GAIN, 2 * bump.width_ticks)) + 2)
    rows = lfilter(window, window.sum(), rows, axis=0)
    trials = np.split(rows, np.cumsum([len(given) for given, _ in pairs[:-1]]))
    weights = _ridge_regression(trials, channels).reshape(channels, -1, channels)
    taps = np.einsum("lb,jbi->lij", basis, weights) * amplitude[:, None] / amplitude
    taps[ahead - plain.ahead :][: len(plain.taps)] += plain.taps
    return PreviewFilter(taps, ahead)


def _ridge_regression(trials: list[Floats], outputs: int) -> Floats:
    """The last `outputs` columns on the others. The ridge is chosen on held-out trials."""
    moments = [rows[:, :-outputs].T @ rows for rows in trials]
    total = np.sum(moments, axis=0)
    ridges = RIDGES * total.diagonal().max()

    def solve(moment: Floats, ridge: float) -> Floats:
        gram, cross = moment[:, :-outputs], moment[:, -outputs:]
        return np.asarray(np.linalg.solve(gram + ridge * np.eye(len(gram)), cross))

    def held_out_error(ridge: float) -> float:
        return sum(
            np.sum((rows[:, :-outputs] @ solve(total - own, ridge) - rows[:, -outputs:]) ** 2)
            for rows, own in zip(trials, moments, strict=True)
        )

    return solve(total, min(ridges[::-1], key=held_out_error))


def _tap_basis(length: int, ahead: int, width_ticks: float) -> Floats:
    """Columns of taps that each sum to zero. Their number does not grow with the rate."""
    spacing = max(1, round(width_ticks / KNOTS_PER_WIDTH))
    lags = np.arange(length - 1)[:, None]
    knots = np.arange(spacing - 1, length - spacing, spacing)
    hats = np.maximum(0, 1 - np.abs(lags - knots) / spacing)
    # A loop forgets, so the ridge weighs more on distant taps.
    fading = np.exp(-np.abs(knots - ahead) / (FADING_WIDTHS * width_ticks))
    return np.asarray(np.diff(hats * fading, axis=0, prepend=0, append=0))
