"""Logs as scaled stretches, and the reasons why some can teach nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from looprig_models.identification.stretches import (
    SHORTEST_STRETCH,
    Stretch,
    is_slow,
    liveliest,
    resample,
    resolution,
)
from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

FEWEST_TICKS = 60
DITHER = 2e-4
"""Added to the scaled sensors. Without any noise, a fit would chase rounding errors."""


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
    generator = np.random.default_rng(seed)
    sources = ", ".join(log.source for log in logs)
    stretches = liveliest([each for log in logs for each in resample(rig, log, generator)], rig)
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
    scaled = [
        Stretch.of(
            (y - y_centre) / y_scale + generator.normal(0, DITHER, y.shape),
            (u - u_centre) / u_scale,
        )
        for y, u, _ in stretches
    ]
    slow = any(is_slow(rig, log) for log in logs)
    steps = np.array([resolution(each) for each in np.vstack([log.y for log in logs]).T])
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


def _only_feedback(rig: Rig, data: Data) -> NDArray[np.bool_]:
    """For each actuator, whether the sensors explain all that its own past does not."""
    y, u, _ = max(data.stretches, key=lambda stretch: len(stretch.y))
    depth = rig.delay_ticks + 4
    if len(y) < 10 * depth * (y.shape[1] + u.shape[1]):
        return np.zeros(u.shape[1], bool)
    y_lags, u_lags = (sliding_window_view(each, depth, axis=0) for each in (y, u))
    now = u_lags[..., -1]
    # A PID needs two. With more, a smooth reference would be explained as well.
    past = np.column_stack([np.ones(len(now)), u_lags[..., -3:-1].reshape(len(now), -1)])
    alone, helped = (
        (now - known @ np.linalg.lstsq(known, now)[0]).var(axis=0)
        for known in (past, np.column_stack([past, y_lags.reshape(len(now), -1)]))
    )
    return np.asarray(helped < 1e-4 * alone)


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
