"""One MCAP file: JSON messages with schemas, and all that is needed to replay them."""

import time
from pathlib import Path
from typing import Any

import msgspec
from mcap.writer import Writer

from looprig_models.runtime.arrays import Floats
from looprig_protocol import recording
from looprig_protocol.rig import Rig

_to_json = msgspec.json.Encoder().encode
ROWS_AT_A_TIME = 32
EVENT_SCHEMA = {
    "type": "object",
    "properties": {"event": {"type": "string"}, "tick": {"type": "integer"}},
}


class RecordingWriter:
    """Times are `start_ns` plus whole ticks, so a step of the wall clock changes nothing."""

    def __init__(self, path: Path, rig: Rig, rig_text: str, start_ns: int) -> None:
        self.path = path
        self._file = path.open("xb")
        self._period_s, self._start_ns = rig.period_s, start_ns
        self._layout = recording.RowLayout(rig)
        self._attached: set[str] = set()
        self._mcap = Writer(self._file)
        self._mcap.start(library="looprig")
        about = {"format": str(recording.FORMAT), "rig": rig.name, "rate_hz": repr(rig.rate_hz)}
        self._mcap.add_metadata("looprig", about)
        self._samples = self._channel(recording.SAMPLES_TOPIC, self._layout.json_schema())
        self._events = self._channel(recording.EVENTS_TOPIC, EVENT_SCHEMA)
        self.attach(recording.RIG_ATTACHMENT, rig_text.encode())

    @property
    def size(self) -> int:
        return self._file.tell()

    def has(self, attachment: str) -> bool:
        return attachment in self._attached

    def attach(self, name: str, content: bytes) -> None:
        self._attached.add(name)
        media_type = "application/octet-stream"
        self._mcap.add_attachment(self._start_ns, self._start_ns, name, media_type, content)

    def add_rows(self, rows: Floats) -> None:
        for start in range(0, len(rows), ROWS_AT_A_TIME):
            for sample in self._layout.as_maps(
                rows[start : start + ROWS_AT_A_TIME], self._period_s
            ):
                self._add(self._samples, sample)
            # The kernel moves serial bytes on an ordinary thread, which a long burst here delays.
            time.sleep(0)

    def add_event(self, event: dict[str, Any]) -> None:
        self._add(self._events, event)

    def flush(self) -> None:
        """What came before this can be read even if the file is never closed."""
        self._mcap.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]

    def _channel(self, topic: str, schema: dict[str, Any]) -> int:
        schema_id = self._mcap.register_schema(f"looprig.{topic}", "jsonschema", _to_json(schema))
        return int(self._mcap.register_channel(topic, "json", schema_id))

    def _add(self, channel: int, message: dict[str, Any]) -> None:
        time_ns = self._start_ns + round(message["tick"] * self._period_s * 1e9)
        self._mcap.add_message(channel, time_ns, _to_json(message), time_ns)
