"""The last minutes of a rig's samples, thinned for drawing without losing a peak."""

import math
from typing import Any, NamedTuple

import numpy as np

from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

KEPT_TICKS = 2**17
WINDOWS_S = (1, 10, 60, 600, 3600, 21600)
FEWEST_TICKS = 50
USUAL_TICKS = 500
MODE_TRACE = 0


class Chart(NamedTuple):
    """A sensor or an actuator, and which traces are its own."""

    name: str
    unit: str
    kind: str
    trace: int
    target_trace: int | None
    least_span: float
    """A chart zooms in no further, or the noise of a rig at rest would fill it."""


class Envelope(NamedTuple):
    """The extremes of each trace in each column. NaN where a column holds no value."""

    low: Floats
    high: Floats
    column_s: float


class History:
    """A ring with a place for each tick. One thread may add while others read."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._sources = [
            *(("sensors", name) for name in rig.sensor_names),
            *(("applied", name) for name in rig.actuator_names),
            *(("target", name) for name in rig.tracked_names),
        ]
        traces = {source: index for index, source in enumerate(self._sources, MODE_TRACE + 1)}
        self.charts = [
            Chart(
                channel.name,
                channel.unit,
                kind,
                traces[group, channel.name],
                traces.get(("target", channel.name)),
                channel.span / 100,
            )
            for kind, group, channels in (
                ("sensor", "sensors", rig.sensors),
                ("actuator", "applied", rig.actuators),
            )
            for channel in channels
        ]
        self.windows_s = [s for s in WINDOWS_S if FEWEST_TICKS <= rig.ticks(s) <= KEPT_TICKS]
        self.usual_window_s = next(
            s for s in self.windows_s if s >= 10 and rig.ticks(s) >= USUAL_TICKS
        )
        self._ring = np.full((1 + len(traces), 2 * KEPT_TICKS), np.nan)
        self._end = 0
        """Ticks so far. Unlike the daemon's count, it never starts again."""
        self._last_tick: int | None = None

    def add(self, batch: dict[str, Any]) -> None:
        """Takes a message of the samples topic. Ticks that were missed stay empty."""
        values = np.array([batch["mode"], *(batch[group][name] for group, name in self._sources)])
        ticks = batch["tick"]
        steps = np.diff(ticks, prepend=ticks[0] - 1 if self._last_tick is None else self._last_tick)
        # A count that goes back is a new connection, and shows as a gap of a second.
        steps[steps < 1] = self.rig.ticks(1) + 1
        places = self._end - 1 + np.cumsum(steps.clip(max=KEPT_TICKS))
        size = self._ring.shape[1]
        self._ring[:, np.arange(self._end, places[-1]) % size] = np.nan
        self._ring[:, places % size] = values
        self._end, self._last_tick = int(places[-1]) + 1, ticks[-1]

    def envelope(self, seconds: float, most_columns: int) -> Envelope:
        """A tick always falls in the same column, so that a moving picture does not shimmer."""
        ticks = min(self.rig.ticks(seconds), KEPT_TICKS)
        per_column = math.ceil(ticks / most_columns)
        end = self._end
        start = (math.ceil(end / per_column) - math.ceil(ticks / per_column)) * per_column
        size = self._ring.shape[1]
        first, last = start % size, (end - 1) % size + 1
        if first < last:
            recent = self._ring[:, first:last]
        else:
            recent = np.hstack([self._ring[:, first:], self._ring[:, :last]])
        edges = np.arange(0, end - start, per_column)
        return Envelope(
            np.fmin.reduceat(recent, edges, axis=1),
            np.fmax.reduceat(recent, edges, axis=1),
            per_column * self.rig.period_s,
        )
