"""From a log's rows to evenly sampled stretches without gaps."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

SHORTEST_STRETCH = 30
MOST_TICKS, MOST_STRETCHES, PIECE_TICKS = 60_000, 24, 15_000
GAP_ROWS = 4.5
SLOWEST_LOG = 10.5


class Stretch(NamedTuple):
    """A row for each tick. `u` is in force from its tick until the next."""

    y: Floats
    u: Floats
    weights: Floats
    """How much each value of `y` counts in a fit, from 0 to 1."""

    @classmethod
    def of(cls, y: Floats, u: Floats) -> "Stretch":
        return cls(y, u, np.ones(y.shape))

    def rows(self, which: slice | NDArray[np.intp]) -> "Stretch":
        return Stretch(*(each[which] for each in self))


def resolution(values: Floats) -> float:
    gaps = np.diff(np.unique(values[np.isfinite(values)]))
    step = float(np.median(gaps)) if len(gaps) else 0.0
    return step if len(gaps) and np.mean(abs(gaps - step) < 0.1 * step) > 0.5 else 0.0


def _row_s(log: Log) -> float:
    return float(np.median(np.diff(log.time_s))) if len(log.time_s) > 1 else 0.0


def is_slow(rig: Rig, log: Log) -> bool:
    return _row_s(log) > 1.5 * rig.period_s


def resample(rig: Rig, log: Log, generator: np.random.Generator) -> list[Stretch]:
    """Cuts at gaps. A sensor is interpolated at each tick, and an actuator averaged over it."""
    row_s = _row_s(log)
    if row_s > SLOWEST_LOG * rig.period_s:
        raise InputError(
            f"{log.source} has a row each {row_s:.4g} s, too slow for a tick of {rig.period_s:.4g} "
            "s. Record faster, lower `rate_hz`, or check the unit of the time column."
        )
    usable = np.isfinite(log.y).all(axis=1) & np.isfinite(log.u).all(axis=1)
    for sensor, values in zip(rig.sensors, log.y.T, strict=True):
        for end in sensor.range if sensor.range and not sensor.encoder else ():
            usable &= ~_pinned(values, end, sensor.span)
    time_s, y, u = log.time_s[usable], log.y[usable], log.u[usable]
    waits = np.diff(time_s) / max(row_s, rig.period_s)
    # In an even log a lone missing row is lost data; in an uneven one it is only a longer row.
    even = np.sum(waits > 1.6) <= min(MOST_STRETCHES - 4, len(waits) / 100)
    gaps = np.flatnonzero(waits > (1.6 if even else GAP_ROWS)) + 1
    stretches = []
    for rows in np.split(np.arange(len(time_s)), gaps):
        if len(rows) < 5:
            continue
        at = (time_s[rows] - time_s[rows[0]]) * rig.rate_hz
        if abs(at - np.arange(len(at))).max() < 0.1:  # Rounded or jittering stamps of true ticks.
            at = np.arange(len(at), dtype=float)
        ticks = np.arange(int(at[-1]) + 1)
        areas = np.cumsum(np.diff(at, prepend=0)[:, None] * np.roll(u[rows], 1, axis=0), axis=0)
        sensors = [np.interp(ticks[:-1], at, _without_spikes(each)) for each in y[rows].T]
        if is_slow(rig, log) and len(rows) > 5:
            # Straight lines between rows would pass for a sensor with no noise and slow dynamics.
            roughness = np.quantile(abs(np.diff(y[rows], 3, axis=0)), 0.68, axis=0) / 20**0.5
            sensors = list(generator.normal(sensors, 1.5 * roughness[:, None]))
        actuators = [np.diff(np.interp(ticks, at, area)) for area in areas.T]
        if len(ticks) > SHORTEST_STRETCH:
            stretches.append(Stretch.of(np.column_stack(sensors), np.column_stack(actuators)))
    return stretches


def _pinned(values: Floats, end: float, span: float) -> NDArray[np.bool_]:
    """Rows where a converter at the end of its range hides the true value."""
    if not len(values) or np.nanmin(values) == np.nanmax(values):
        return np.zeros(len(values), bool)
    extreme = min(np.nanmin(values), np.nanmax(values), key=lambda value: abs(value - end))
    pinned = (values == extreme) & (abs(extreme - end) < span / 500)
    return np.asarray(pinned & (pinned.sum() > 3))


def _without_spikes(values: Floats) -> Floats:
    """A lone wild reading would outweigh thousands of good ones."""
    median = np.median(sliding_window_view(np.pad(values, 2, mode="reflect"), 5), axis=1)
    departure = abs(values - median)
    wild = departure > max(6 * np.quantile(departure, 0.98), 0.05 * np.ptp(median))
    return np.where(wild, median, values)


def liveliest(stretches: list[Stretch], rig: Rig) -> list[Stretch]:
    """Bounds the work: of very long logs, the parts where the actuators move most."""
    if sum(len(each.y) for each in stretches) > MOST_TICKS:
        stretches = [
            each.rows(rows)
            for each in stretches
            for rows in np.array_split(np.arange(len(each.y)), -(-len(each.y) // PIECE_TICKS))
        ]
    spans = [actuator.span for actuator in rig.actuators]
    moves = np.array([len(u) * (u.std(axis=0) / spans) for _, u, _ in stretches], ndmin=2)
    # Taking turns keeps an actuator that was tested in a log of its own.
    ranks = np.argsort(np.argsort(-moves, axis=0), axis=0).min(axis=1, initial=len(stretches))
    order = np.argsort(ranks[: len(stretches)], kind="stable")[:MOST_STRETCHES]
    fits = np.cumsum([len(stretches[index].y) for index in order]) <= MOST_TICKS
    return [stretches[index] for index in sorted(order[fits])]
