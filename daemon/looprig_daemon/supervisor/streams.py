"""The one stream: checks its rows, paces its sender, and returns what was played."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from looprig_daemon.supervisor.caller import Caller
from looprig_models.runtime.arrays import Floats
from looprig_protocol import requests
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.recording import NO_ROW, STREAM_ROW
from looprig_protocol.rig import Actuator, Rig, Sensor

LEASE_S = 3.0
LONG_POLL_S = 0.25
PIECE_ROWS = 128
KEPT_STREAMS = 8
# Far beyond any real reference, and far below where arithmetic overflows.
LARGEST_VALUE = 1e15


@dataclass
class Stream:
    number: int
    kind: str
    heard_at: float
    state: str = "playing"
    reason: str | None = None
    lead_in_s: float | None = None
    complete: bool = False
    sent: int = 0
    played: int = 0
    unreturned: list[bytes] = field(default_factory=list)
    listener: Caller = field(default_factory=Caller)


class Streams:
    def __init__(self, rig: Rig, order: Callable[..., None]) -> None:
        self._rig, self._order = rig, order
        self._numbers = itertools.count(time.time_ns() // 10**6)
        self._known: dict[int, Stream] = {}
        self.current: Stream | None = None

    def begin(self, request: requests.Begin, caller: Caller) -> None:
        if self.current and not request.replace:
            raise LooprigError(
                "Another stream is playing. Wait for it, or take over with --replace."
            )
        stream = Stream(next(self._numbers), request.kind, time.monotonic())

        def on_reply(error: str | None) -> None:
            if error:
                return caller.fail(error)
            self.current = self._known[stream.number] = stream
            for number in list(self._known)[:-KEPT_STREAMS]:
                del self._known[number]
            caller.succeed(stream=stream.number, room=requests.QUEUE_ROWS)

        self._order(
            "begin",
            on_reply,
            stream=stream.number,
            kind=request.kind,
            replace=request.replace,
            then=request.then,
            run_up=request.run_up,
        )

    def feed(self, request: requests.Feed, caller: Caller) -> None:
        stream = self._known.get(request.stream)
        if stream is None:
            raise LooprigError(
                "The daemon knows no such stream; it may have restarted. Begin again."
            )
        self._answer(stream)
        stream.heard_at = time.monotonic()
        if stream is self.current and (request.rows or request.last):
            self._forward(stream, self._checked(stream, request.rows), request.last)
        stream.listener = caller
        if request.rows or stream.unreturned or stream is not self.current:
            self._answer(stream)

    def abort(self, request: requests.Abort, caller: Caller) -> None:
        if self.current and request.stream in (None, self.current.number):
            return self._order("abort", caller.finish, reason="The stream was aborted.")
        caller.succeed()

    def on_rows(self, rows: Floats) -> None:
        stream = self.current
        if stream and len(played := rows[rows[:, STREAM_ROW] != NO_ROW]):
            stream.played = int(played[-1, STREAM_ROW]) + 1
            stream.unreturned.append(played.tobytes())
            self._answer(stream)

    def end(self, state: str, reason: str | None) -> None:
        stream, self.current = self.current, None
        if stream:
            stream.state, stream.reason = state, reason
            self._answer(stream)

    def maintain(self, now: float) -> None:
        stream = self.current
        if stream and stream.listener.waiting and now - stream.heard_at > LONG_POLL_S:
            self._answer(stream)
        elif stream and now - stream.heard_at > LEASE_S:
            stream.heard_at = now
            self._order("abort", reason="The program that sent the stream went silent.")

    def status(self) -> dict[str, Any] | None:
        stream = self.current
        if stream is None:
            return None
        return {"kind": stream.kind, "played": stream.played, "received": stream.sent}

    def _answer(self, stream: Stream) -> None:
        if stream.listener.waiting:
            played, stream.unreturned = b"".join(stream.unreturned), []
            stream.listener.succeed(
                state=stream.state,
                reason=stream.reason,
                room=requests.QUEUE_ROWS - stream.sent + stream.played,
                lead_in_s=stream.lead_in_s,
                played=played,
            )

    def _forward(self, stream: Stream, rows: Floats, last: bool) -> None:
        stream.sent, stream.complete = stream.sent + len(rows), last
        for start in range(0, max(len(rows), 1), PIECE_ROWS):
            piece, ends = rows[start : start + PIECE_ROWS], start + PIECE_ROWS >= len(rows)
            self._order("feed", stream=stream.number, rows=piece.tobytes(), last=last and ends)

    def _checked(self, stream: Stream, content: bytes) -> Floats:
        rig, open_loop = self._rig, stream.kind == "open_loop"
        width = requests.stream_width(rig, stream.kind)
        if stream.complete:
            raise InputError("This stream has had its last row. Begin another.")
        if len(content) % (8 * width):
            raise InputError(f"Each row needs {width} float64 values, and the last is cut short.")
        rows = np.frombuffer(content, "<f8").reshape(-1, width)
        if stream.sent - stream.played + len(rows) > requests.QUEUE_ROWS:
            raise InputError("These rows overfill the queue. Send no more than `room`.")
        if not (np.abs(rows) < LARGEST_VALUE).all():
            raise InputError("A row holds NaN, infinity or a value over 1e15. Send real values.")
        channels: Sequence[Actuator | Sensor] = rig.actuators if open_loop else rig.tracked
        for channel, values in zip(channels, rows.T, strict=False):
            for extreme in (values.min(), values.max()) if len(values) else ():
                requests.check_bounds(channel, extreme)
        return rows
