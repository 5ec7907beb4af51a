"""Logs as evenly sampled, scaled stretches, and the reasons why some can teach nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

SHORTEST_STRETCH, FEWEST_TICKS = 30, 60
MOST_TICKS, MOST_STRETCHES, PIECE_TICKS = 60_000, 24, 15_000
GAP_ROWS = 4.5
SLOWEST_LOG = 10.5
DITHER = 2e-4
"""Added to the scaled sensors. Without any noise, a fit would chase rounding errors."""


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


@dataclass(frozen=True)
class Data:
    """Scaled: y = (sensor - y_centre) / y_scale, and u = (actuator - u_centre) / u_scale."""

    stretches: list[Stretch]
    y_centre: Floats
    y_scale: Floats
    u_centre: Floats
    u_scale: Floats
    resolution: Floats
    """Each sensor's step between readings, scaled; 0 where none shows."""
    interpolated: bool
    """Whether a log was slower than the rig, so that it hides the rig's fastest behaviour."""

    @property
    def y(self) -> Floats:
        return np.vstack([stretch.y for stretch in self.stretches])

    @property
    def u(self) -> Floats:
        return np.vstack([stretch.u for stretch in self.stretches])

    @property
    def ticks(self) -> int:
        return sum(len(stretch.y) for stretch in self.stretches)

    def halves(self) -> tuple["Data", "Data"]:
        """The first and the second half of the ticks. Neither knows anything of the other."""
        parts: tuple[list[Stretch], list[Stretch]] = ([], [])
        to_middle = self.ticks // 2
        for stretch in self.stretches:
            cut = max(to_middle, 0)
            for part, rows in zip(parts, (slice(cut), slice(cut, None)), strict=True):
                if len(stretch.y[rows]) >= SHORTEST_STRETCH:
                    part.append(stretch.rows(rows))
            to_middle -= len(stretch.y)
        return replace(self, stretches=parts[0]), replace(self, stretches=parts[1])


def prepare(rig: Rig, logs: Sequence[Log], seed: int = 0) -> Data:
    """Refuses logs from which no controller can be learned, and says why."""
    sources = ", ".join(log.source for log in logs)
    stretches = _liveliest([each for log in logs for each in _resample(rig, log)], rig)
    if (ticks := sum(len(each.y) for each in stretches)) < FEWEST_TICKS:
        raise InputError(
            f"{sources}: only {ticks} ticks at {rig.rate_hz:.4g} Hz are usable, and learning needs "
            f"{FEWEST_TICKS}. Record for longer, without gaps and with no sensor at the end of its "
            "range, and check the unit of the time column."
        )
    y, u, _ = (np.vstack(parts) for parts in zip(*stretches, strict=True))
    _check_ranges(rig, y, u, sources)
    y_centre, y_scale, u_centre = y.mean(axis=0), _sensor_scales(rig, y), u.mean(axis=0)
    u_scale = np.array([actuator.span for actuator in rig.actuators])
    noise = np.random.default_rng(seed).normal
    scaled = [
        Stretch.of((y - y_centre) / y_scale + noise(0, DITHER, y.shape), (u - u_centre) / u_scale)
        for y, u, _ in stretches
    ]
    slow = any(_row_s(log) > 1.5 * rig.period_s for log in logs)
    steps = np.array([_resolution(each) for each in np.vstack([log.y for log in logs]).T])
    data = Data(scaled, y_centre, y_scale, u_centre, u_scale, steps / y_scale, slow)
    if reason := lack_of_excitation(rig, data):
        raise InputError(
            f"{sources}: {reason}. Record a log in which each actuator makes moves of its own, as "
            "`looprig collect` does."
        )
    return data


def lack_of_excitation(rig: Rig, data: Data) -> str | None:
    names = np.array([repr(name) for name in rig.actuator_names])
    u = np.vstack([stretch.u - stretch.u.mean(axis=0) for stretch in data.stretches])
    if (still := u.std(axis=0) < 1e-5).any():
        verb = "changes, so its" if still.sum() == 1 else "change, so their"
        return f"{' and '.join(names[still])} never {verb} effect cannot be learned"
    strengths, directions = np.linalg.eigh(np.atleast_2d(np.corrcoef(u.T)))
    if strengths[0] < 1e-3:
        together = " and ".join(names[abs(directions[:, 0]) > 0.2])
        return f"{together} always move together, so their effects cannot be told apart"
    if (echoes := _only_feedback(rig, data)).any():
        return (
            f"{' and '.join(names[echoes])} only answered the sensors, so the log shows the "
            "controller that ran and not the rig"
        )
    return None


def _only_feedback(rig: Rig, data: Data) -> Floats:
    """For each actuator, whether the sensors explain all that its own past does not."""
    y, u, _ = max(data.stretches, key=lambda stretch: len(stretch.y))
    depth = rig.delay_ticks + 4
    if len(y) < 10 * depth * (y.shape[1] + u.shape[1]):
        return np.zeros(u.shape[1], bool)
    y_lags, u_lags = (sliding_window_view(each, depth, axis=0) for each in (y, u))
    now = u_lags[..., -1]
    past = np.column_stack([np.ones(len(now)), u_lags[..., :-1].reshape(len(now), -1)])
    alone, helped = (
        (now - known @ np.linalg.lstsq(known, now)[0]).var(axis=0)
        for known in (past, np.column_stack([past, y_lags.reshape(len(now), -1)]))
    )
    return np.asarray(helped < 1e-3 * alone)


def _resolution(values: Floats) -> float:
    gaps = np.diff(np.unique(values[np.isfinite(values)]))
    step = float(np.median(gaps)) if len(gaps) else 0.0
    return step if len(gaps) and np.mean(abs(gaps - step) < 0.1 * step) > 0.5 else 0.0


def _row_s(log: Log) -> float:
    return float(np.median(np.diff(log.time_s))) if len(log.time_s) > 1 else 0.0


def _resample(rig: Rig, log: Log) -> list[Stretch]:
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
    gaps = np.flatnonzero(np.diff(time_s) > GAP_ROWS * max(row_s, rig.period_s)) + 1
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
        actuators = [np.diff(np.interp(ticks, at, area)) for area in areas.T]
        if len(ticks) > SHORTEST_STRETCH:
            stretches.append(Stretch.of(np.column_stack(sensors), np.column_stack(actuators)))
    return stretches


def _pinned(values: Floats, end: float, span: float) -> Floats:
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


def _liveliest(stretches: list[Stretch], rig: Rig) -> list[Stretch]:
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


def _check_ranges(rig: Rig, y: Floats, u: Floats, sources: str) -> None:
    for actuator, values in zip(rig.actuators, u.T, strict=True):
        low, high = sorted(actuator.range)
        if np.mean(abs(values - (low + high) / 2) > 0.75 * (high - low)) > 0.1:
            raise InputError(
                f"{sources}: {actuator.name!r} runs from {values.min():.4g} to {values.max():.4g}, "
                f"far outside its `range`, {[low, high]}. Check its column and its unit."
            )
    for index in rig.tracked_indices:
        if not np.ptp(y[:, index]):
            raise InputError(
                f"{sources}: {rig.sensor_names[index]!r} never changes. Check its wiring and its "
                "column, and move the actuators further."
            )


def _sensor_scales(rig: Rig, y: Floats) -> Floats:
    """From the data. Sensors of one unit and range share a scale, so their errors count alike."""
    kinds = [(sensor.unit, sensor.range, sensor.tracked) for sensor in rig.sensors]
    variances = y.var(axis=0)
    alike = [variances[[other == kind for other in kinds]].mean() for kind in kinds]
    # Ten times apart, they measure different things whatever the rig file says.
    scales = np.sqrt(np.minimum(alike, 100 * variances))
    return np.where(scales > 0, scales, 1.0)
