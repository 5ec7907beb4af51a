"""Feeds a stream to the daemon under flow control, and collects what the rig did."""

import contextlib
import queue
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from looprig.client.samples import Samples
from looprig.primitive_library import planner_for
from looprig.read_ahead import ReadAhead
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.runtime.arrays import Floats, as_rows
from looprig_protocol.errors import InputError, LooprigError, suggest
from looprig_protocol.recording import STREAM_ROW
from looprig_protocol.requests import check_bounds
from looprig_protocol.status import is_armed

if TYPE_CHECKING:
    from looprig.client.client import Client

CHUNK_ROWS = 2048
SOURCE_PATIENCE_S = 0.05


class Playback:
    """Iterating plays the stream, and yields the samples as they come. Leaving early aborts it.

    The first `run_up` rows are played but not returned.
    """

    def __init__(
        self,
        client: "Client",
        kind: str,
        chunks: Iterable[Floats],
        *,
        run_up: int = 0,
        replace: bool = False,
        then: str | None = None,
    ) -> None:
        self._client, self._chunks, self._run_up = client, chunks, run_up
        self._begin = {"kind": kind, "replace": replace, "then": then, "run_up": run_up}
        self.lead_in_s: float | None = None
        """How long the daemon takes to reach the first row; known once that is sent."""

    def __iter__(self) -> Iterator[Samples]:
        with contextlib.closing(_Source(self._chunks)) as source:
            source.wait_for_first()
            begun = self._client.request("begin", **self._begin)  # type: ignore[arg-type]
            try:
                yield from self._play(begun["stream"], begun["room"], source)
            except BaseException:
                with contextlib.suppress(LooprigError):
                    self._client.request("abort", 1.0, stream=begun["stream"])
                raise

    def result(self) -> Samples:
        """Plays it all, and returns every sample."""
        return Samples.join(self._client.rig, list(self))

    def _play(self, stream: int, room: int, source: "_Source") -> Iterator[Samples]:
        while True:
            rows, last = source.take(room)
            reply = self._client.request("feed", stream=stream, rows=rows, last=last)
            room, self.lead_in_s = reply["room"], reply["lead_in_s"]
            samples = Samples.from_bytes(self._client.rig, reply["played"])
            yield samples[samples.rows[:, STREAM_ROW] >= self._run_up]
            if reply["state"] == "done":
                return
            if reply["state"] != "playing":
                raise LooprigError(f"The trajectory was cut short. {reply['reason']}")


class _Source:
    """Reads the chunks on a thread, so that a slow pipe cannot make the client go silent."""

    def __init__(self, chunks: Iterable[Floats]) -> None:
        pieces = (
            chunk[start : start + CHUNK_ROWS]
            for chunk in chunks
            for start in range(0, len(chunk), CHUNK_ROWS)
        )
        self._pieces = ReadAhead(pieces, depth=4)
        self._held: Floats | None = None
        self._ended = self._end_sent = False

    def wait_for_first(self) -> None:
        self._fetch(None)

    def take(self, room: int) -> tuple[bytes, bool]:
        """What is ready and fits, and whether it is the end."""
        parts: list[bytes] = []
        deadline = time.monotonic() + SOURCE_PATIENCE_S
        while not self._ended:
            if self._held is None:
                self._fetch(max(deadline - time.monotonic(), 0))
            if self._held is None or len(self._held) > room:
                break
            parts.append(self._held.astype("<f8").tobytes())
            room, self._held = room - len(self._held), None
        last, self._end_sent = self._ended and not self._end_sent, self._ended
        return b"".join(parts), last

    def close(self) -> None:
        self._pieces.close()

    def _fetch(self, timeout_s: float | None) -> None:
        with contextlib.suppress(queue.Empty):
            self._held = self._pieces.take(timeout_s)
            self._ended = self._held is None


def stream(
    client: "Client",
    targets: Iterable[Floats],
    planner: PreviewFilter | None,
    replace: bool = False,
    then: str | None = None,
) -> Playback:
    planner = planner or planner_for(client)
    if planner is None:
        controller = client.controller()
        model = controller.reference_model if controller else None
        planner = PreviewFilter.inverse_of(model, len(client.rig.tracked))
    names = client.rig.tracked_names
    checked = (as_rows(chunk, "target", names) for chunk in targets if np.size(chunk))
    rows = (np.hstack(pair) for pair in planner.plan(checked))
    return Playback(client, "tracking", rows, run_up=planner.ahead, replace=replace, then=then)


def run(
    client: "Client",
    target: ArrayLike,
    reference: ArrayLike | None,
    excitation: ArrayLike | None,
    then: str | None,
) -> Samples:
    rig = client.rig
    wanted = as_rows(target, "target", rig.tracked_names)
    for sensor, values in zip(rig.tracked, wanted.T, strict=True):
        check_bounds(sensor, values.min())
        check_bounds(sensor, values.max())
    if reference is None and excitation is None:
        return stream(client, [wanted], None, then=then).result()
    parts = [
        wanted,
        as_rows(target if reference is None else reference, "reference", rig.tracked_names),
    ]
    if excitation is not None:
        parts.append(as_rows(excitation, "excitation", rig.actuator_names))
    if len({len(part) for part in parts}) > 1:
        raise InputError("`target`, `reference` and `excitation` need the same number of rows.")
    kind = "tracking" if excitation is None else "excited"
    return Playback(client, kind, [np.hstack(parts)], then=then).result()


def drive(client: "Client", values: Mapping[str, float], seconds: float) -> Samples:
    rig, status = client.rig, client.status()
    for name in values.keys() - rig.actuator_names:
        raise InputError(f"There is no actuator {name!r}: {suggest(name, rig.actuator_names)}")
    was_armed = is_armed(status)
    row = []
    for actuator in rig.actuators:
        present = status["actuators"][actuator.name] if was_armed else actuator.safe_value
        row.append(values.get(actuator.name, float(np.clip(present, *actuator.bounds))))
        check_bounds(actuator, row[-1])
    # The last command takes the delay to come into force.
    commands = np.broadcast_to(row, (rig.ticks(seconds) + rig.delay_ticks, len(row)))
    if not was_armed:
        client.arm()
    try:
        return Playback(
            client, "open_loop", [commands], then="hold" if was_armed else "safe"
        ).result()
    finally:
        if not was_armed:
            client.stop()
