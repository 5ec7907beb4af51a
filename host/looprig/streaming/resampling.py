"""From rows at any times to a row for each tick, in constant memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats

CHUNK_TICKS = 4096
# The smooth curve over an interval depends on this many rows beyond each of its ends.
REACH = 2
ON_TICK = 1e-6


class Knots(NamedTuple):
    """Rows at rising times, which start from 0."""

    time_s: Floats
    values: Floats


def resample(knots: Iterable[Knots], rate_hz: float, between: str = "smooth") -> Iterator[Floats]:
    """Chunks of rows. The last row is the last knot, at the first tick that is not before it."""
    shape, reach = SHAPES[between], REACH if between == "smooth" else 0
    ticks, values, done = np.empty(0), None, 0
    for time_s, new in knots:
        exact = time_s * rate_hz
        nearest = exact.round()
        ticks = np.append(ticks, np.where(np.abs(exact - nearest) < ON_TICK, nearest, exact))
        values = new if values is None else np.concatenate([values, new])
        distinct = np.append(np.diff(ticks) > 0, True)
        ticks, values = ticks[distinct], values[distinct]
        if len(ticks) > 2 * reach + 1:
            end = math.ceil(ticks[-1 - reach])
            yield from _sample(ticks, shape(ticks, values), done, end)
            ticks, values, done = ticks[-1 - 2 * reach :], values[-1 - 2 * reach :], end
    if values is not None:
        if len(ticks) > 1:
            yield from _sample(ticks, shape(ticks, values), done, math.ceil(ticks[-1]))
        yield values[-1:]


def _sample(ticks: Floats, points: list[Floats], start: int, end: int) -> Iterator[Floats]:
    """Each interval is a Bézier curve, which never leaves the span of its control `points`."""
    degree = len(points) - 1
    for first in range(start, end, CHUNK_TICKS):
        wanted = np.arange(first, min(first + CHUNK_TICKS, end))
        at: NDArray[np.intp] = np.searchsorted(ticks, wanted, side="right") - 1
        share = ((wanted - ticks[at]) / (ticks[at + 1] - ticks[at]))[:, None]
        begin, finish = points[0][at], points[-1][at]
        rows = begin.copy()
        for power, point in enumerate(points[1:], 1):
            weight = math.comb(degree, power) * share**power * (1 - share) ** (degree - power)
            rows += weight * (point[at] - begin)
        # Rounding alone must not take a row past a limit that its knots respect.
        yield rows.clip(np.minimum(begin, finish), np.maximum(begin, finish))


def _steps(_: Floats, values: Floats) -> list[Floats]:
    return [values[:-1]]


def _ramps(_: Floats, values: Floats) -> list[Floats]:
    return [values[:-1], values[1:]]


def _smooth(times: Floats, values: Floats) -> list[Floats]:
    """Quintics with continuous acceleration, monotone between each two knots.

    A cubic that never overshoots (PCHIP) has jumps in acceleration, and a controller that
    feeds the reference's second difference forward turns each of them into a kick.
    """
    if len(times) == 2:
        return _ramps(times, values)
    width = np.diff(times)[:, None]
    rise = np.diff(values, axis=0)
    speed, bend = _derivatives(width, rise / width)
    # The control points must be in order: what both ends use of the rise may not exceed it.
    used = np.abs(0.4 * width * (speed[:-1] + speed[1:]) + width**2 / 20 * (bend[:-1] - bend[1:]))
    share = np.divide(np.abs(rise), used, out=np.ones_like(rise), where=used > np.abs(rise))
    share = np.minimum(*_on_both_sides(share))
    speed, bend = share * speed, share * bend
    leaving, arriving = width * speed[:-1] / 5, width * speed[1:] / 5
    return [
        values[:-1],
        values[:-1] + leaving,
        values[:-1] + 2 * leaving + width**2 * bend[:-1] / 20,
        values[1:] - 2 * arriving + width**2 * bend[1:] / 20,
        values[1:] - arriving,
        values[1:],
    ]


def _derivatives(width: Floats, slope: Floats) -> tuple[Floats, Floats]:
    """Those of the parabola through each knot and its neighbours, cut back so as not to turn."""
    bend = np.pad(2 * np.diff(slope, axis=0) / (width[:-1] + width[1:]), ((1, 1), (0, 0)), "edge")
    speed = np.concatenate([slope - bend[:-1] * width / 2, slope[-1:] + bend[-1:] * width[-1:] / 2])
    (before, after), (width_before, width_after) = _on_both_sides(slope), _on_both_sides(width)
    way = np.where(np.sign(before) == np.sign(after), np.sign(after), 0)
    pace = (way * speed).clip(0, 2 * np.minimum(np.abs(before), np.abs(after)))
    onward = way * (way * bend).clip(-4 * pace / width_after, 4 * pace / width_before)
    is_peak = np.sign(before) * np.sign(after) < 0
    sharpest = 6 * np.minimum(np.abs(before) / width_before, np.abs(after) / width_after)
    return way * pace, np.where(is_peak, bend.clip(-sharpest, sharpest), onward)


def _on_both_sides(of_intervals: Floats) -> tuple[Floats, Floats]:
    """For each knot, the value of the interval before it and of the one after it."""
    padded = np.pad(of_intervals, ((1, 1), (0, 0)), "edge")
    return padded[:-1], padded[1:]


SHAPES: dict[str, Callable[[Floats, Floats], list[Floats]]] = {
    "smooth": _smooth,
    "ramps": _ramps,
    "steps": _steps,
}
