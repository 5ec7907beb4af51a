"""What a rig did, as arrays with a row for each tick."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.recording import FLAGS, MODE, TICK, Flag, RowLayout
from looprig_protocol.rig import Rig


@dataclass(frozen=True, repr=False)
class Samples:
    """Columns are in the rig file's order. What did not apply at a tick is NaN."""

    rig: Rig
    rows: Floats
    """In the order of `RowLayout`."""

    @classmethod
    def from_bytes(cls, rig: Rig, content: bytes) -> "Samples":
        return cls(rig, RowLayout(rig).rows(content))

    @classmethod
    def join(cls, rig: Rig, parts: Sequence["Samples"]) -> "Samples":
        empty = np.empty((0, RowLayout(rig).width))
        return cls(rig, np.concatenate([empty, *(part.rows for part in parts)]))

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, which: str) -> Floats: ...
    @overload
    def __getitem__(self, which: int | slice | NDArray[Any]) -> "Samples": ...
    def __getitem__(self, which: str | int | slice | NDArray[Any]) -> "Samples | Floats":
        """Some of the rows or, by its name, what a sensor measured or an actuator applied."""
        if not isinstance(which, str):
            return Samples(self.rig, np.atleast_2d(self.rows[which]))
        names = self.rig.sensor_names + self.rig.actuator_names
        if which not in names:
            raise InputError(f"There is no channel {which!r}: {suggest(which, names)}")
        return np.hstack([self.sensors, self.applied])[:, names.index(which)]

    def __repr__(self) -> str:
        return f"<Samples of {self.rig.name!r}: {len(self)} ticks, mse {self.mse}>"

    def group(self, name: str) -> Floats:
        return self.rows[:, RowLayout(self.rig).groups[name]]

    @property
    def tick(self) -> NDArray[np.int64]:
        return self.rows[:, TICK].astype(np.int64)

    @property
    def t(self) -> Floats:
        """Seconds from the first row."""
        return (self.rows[:, TICK] - self.rows[:1, TICK]) * self.rig.period_s

    @property
    def mode(self) -> NDArray[np.int64]:
        """0 safe, 1 fallback, 2 control, 3 fault."""
        return self.rows[:, MODE].astype(np.int64)

    @property
    def flags(self) -> NDArray[np.int64]:
        return self.rows[:, FLAGS].astype(np.int64)

    @property
    def sensors(self) -> Floats:
        return self.group("sensors")

    @property
    def tracked(self) -> Floats:
        """The tracked sensors."""
        return self.sensors[:, self.rig.tracked_indices]

    @property
    def applied(self) -> Floats:
        """The actuators' means over the tick that ended with each row."""
        return self.group("applied")

    @property
    def command(self) -> Floats:
        return self.group("command")

    @property
    def target(self) -> Floats:
        return self.group("target")

    @property
    def reference(self) -> Floats:
        return self.group("reference")

    @property
    def error(self) -> Floats:
        """Measured minus target."""
        return self.tracked - self.target

    @property
    def measured_error(self) -> Floats:
        """`error` at just the measured ticks that had a target."""
        error = self.error
        return error[self.measured & ~np.isnan(error).any(axis=1)]

    @property
    def mse(self) -> dict[str, float]:
        squares = self.measured_error**2
        means = squares.mean(axis=0) if len(squares) else np.full(len(self.rig.tracked), np.nan)
        return dict(zip(self.rig.tracked_names, means.tolist(), strict=True))

    @property
    def measured(self) -> NDArray[np.bool_]:
        """False where the sample was lost, and the daemon interpolated it."""
        return np.asarray(self.flags & Flag.ESTIMATED == 0)

    def log_rows(self) -> NDArray[np.intp]:
        """The rows that were measured, and whose actuator values the very next row reports."""
        measured = self.measured
        known = measured[:-1] & measured[1:] & (np.diff(self.tick) == 1)
        return np.flatnonzero(known & np.isfinite(self.sensors[:-1]).all(axis=1))

    def log(self, source: str = "the run") -> Log:
        """As the learning code takes it. Lost ticks are gaps in its time."""
        kept = self.log_rows()
        return Log(self.t[kept], self.sensors[kept], self.applied[kept + 1], source)
