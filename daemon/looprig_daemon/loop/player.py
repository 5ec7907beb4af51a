"""The reference at every tick: a held set-point, a smooth move, or the rows of a stream."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from looprig_daemon.loop.motion import Motion
from looprig_models.runtime import Description
from looprig_protocol.recording import NO_ROW
from looprig_protocol.requests import stream_width
from looprig_protocol.rig import Rig


class Row(NamedTuple):
    target: list[float]
    reference: list[float]
    actuators: list[float] | None = None
    """Offsets to the command or, in an open-loop stream, the command itself."""
    number: int = NO_ROW


@dataclass
class Stream:
    number: int
    kind: str
    then: str | None
    """Stands in for the rig file's `on_end`; "safe" also holds for an abort."""
    run_up: int
    rows: deque[Row] = field(default_factory=deque)
    received: int = 0
    complete: bool = False
    paused: bool = False
    joined: bool = False
    """The lead-in to its next row has been planned."""
    planned: bool = True
    """Its references still suit the controller; otherwise its targets serve."""


class Player:
    """`ahead` holds the rows from this tick to the end of the controller's preview."""

    def __init__(self, rig: Rig) -> None:
        self._motion = Motion(rig)
        self._bounds = [sensor.bounds for sensor in rig.tracked]
        self._rig = rig
        self._always_smooth = self._smooth = any(sensor.max_rate for sensor in rig.tracked)
        self._lags = self._still = [0.0] * len(rig.tracked)
        self._model: object = None
        self._holding = self._previous = Row(self._still, self._still)
        self.ahead = deque([self._holding])
        self.path: Iterator[list[float]] | None = None
        self.stream: Stream | None = None
        self.ran_dry = False

    @property
    def setpoint(self) -> list[float]:
        """Where the reference is going to rest."""
        return self._holding.target

    def suit(self, controller: Description | None) -> None:
        model = controller.reference_model if controller else None
        if self.stream and model != self._model:
            self.stream.planned = False
        self._model = model
        self._lags = [channel.lag_ticks for channel in model] if model else self._still
        # A controller that reads ahead differentiates the reference, so steps would kick it.
        self._smooth = self._always_smooth or bool(controller and controller.preview)

    def window(self, preview: int) -> list[list[float]]:
        while len(self.ahead) <= preview:
            self.ahead.append(self._generate())
        return [self.ahead[index].reference for index in range(preview + 1)]

    def advance(self) -> None:
        self.ahead.append(self._generate())
        self._previous = self.ahead.popleft()

    def rest_at(self, position: Sequence[float]) -> None:
        """Starts afresh from where the rig is. A stream leads back in to its next row."""
        self._requeue()
        inside = [
            min(max(x, low), high) for x, (low, high) in zip(position, self._bounds, strict=True)
        ]
        self._holding = self._previous = Row(inside, inside)
        self.ahead = deque([self._holding] * len(self.ahead))
        self.path = None

    def rejoin(self, position: Sequence[float]) -> None:
        """Goes from where the rig is back to what it was doing."""
        setpoint = self.setpoint
        self.rest_at(position)
        if not self.stream:
            self._start_path(setpoint)

    def move_to(self, setpoint: list[float]) -> None:
        if self._smooth:
            self._start_path(setpoint)
        else:
            self._holding, self.path = Row(setpoint, setpoint), None

    def begin(self, stream: Stream) -> None:
        self.end()
        self.stream, self.ran_dry = stream, False

    def feed(self, content: bytes, last: bool) -> None:
        stream, tracked = self.stream, len(self._still)
        assert stream
        values = np.frombuffer(content, "<f8").reshape(-1, stream_width(self._rig, stream.kind))
        for number, row in enumerate(values.tolist(), stream.received):
            if stream.kind == "open_loop":
                stream.rows.append(Row(self.setpoint, self.setpoint, row, number))
            else:
                offsets = row[2 * tracked :] or None
                stream.rows.append(Row(row[:tracked], row[tracked : 2 * tracked], offsets, number))
        stream.received += len(values)
        stream.complete = last

    def pause(self, paused: bool) -> None:
        assert self.stream
        if paused and not self.stream.paused:
            self._brake()
        self.stream.paused = paused

    def end(self) -> None:
        """Drops the stream. One that is cut short comes to rest smoothly."""
        stream, self.stream = self.stream, None
        if stream and (stream.rows or not stream.complete):
            self._brake()
        for index, row in enumerate(self.ahead):
            self.ahead[index] = Row(row.target, row.reference)

    def _brake(self) -> None:
        position = self.ahead[-1].target
        self._start_path(self._motion.resting_point(position, self._velocity()))
        if self.stream:
            self.stream.joined = False

    def _requeue(self) -> None:
        if self.stream:
            self.stream.rows.extendleft(row for row in reversed(self.ahead) if row.number != NO_ROW)
            self.stream.joined = False

    def _velocity(self) -> list[float]:
        """Without smoothing the closed loop does the braking, and the reference just stops."""
        if not self._smooth:
            return self._still
        before = self.ahead[-2] if len(self.ahead) > 1 else self._previous
        return [now - then for now, then in zip(self.ahead[-1].target, before.target, strict=True)]

    def ticks_to(self, end: list[float]) -> int:
        return self._motion.ticks(self.ahead[-1].target, self._velocity(), end)

    def _start_path(self, end: list[float]) -> None:
        self.path = self._motion.path(self.ahead[-1].target, self._velocity(), end)
        self._holding = Row(end, end)

    def _generate(self) -> Row:
        stream = self.stream
        playing = stream is not None and not stream.paused
        if stream and playing and stream.rows and not stream.joined:
            stream.joined = True
            if stream.kind != "open_loop":
                self._start_path(stream.rows[0].target)
        if self.path:
            if position := next(self.path, None):
                return self._leading(position)
            self.path = None
        if stream and playing and stream.joined:
            if stream.rows:
                row = stream.rows.popleft()
                return row if stream.planned else row._replace(reference=row.target)
            if self.ahead[-1].number != NO_ROW:
                return self._after_last_row(stream)
        return self._holding

    def _leading(self, position: list[float]) -> Row:
        """The reference runs ahead by the reference model's lag, so the rig keeps to the path."""
        moves = zip(position, self.ahead[-1].target, self._lags, strict=True)
        return Row(position, [now + lag * (now - before) for now, before, lag in moves])

    def _after_last_row(self, stream: Stream) -> Row:
        if stream.complete:
            self._start_path(self.ahead[-1].target)
        else:
            self.ran_dry = True
            self._brake()
        return self._leading(next(self.path or iter(()), self._holding.target))
