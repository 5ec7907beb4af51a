"""Reads a recording from its start, so that one that was never closed opens too."""

import io
import math
import operator
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Metadata
from mcap.stream_reader import get_chunk_data_stream

from looprig.client.samples import Samples
from looprig_models.runtime.arrays import Floats
from looprig_protocol import recording
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig, parse_rig

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")
# The channel, a sequence number, and the log and publish times.
MESSAGE_HEAD = struct.Struct("<HIQQ")
MAX_CHUNK_BYTES = 2**28


@dataclass(frozen=True, repr=False)
class Recording:
    source: str
    samples: Samples
    events: list[dict[str, Any]]
    attachments: dict[str, bytes]
    start_ns: int | None
    """The Unix time of its first sample."""
    closed: bool
    """False if it is still being written, or was cut off."""
    damaged_records: int

    @property
    def rig(self) -> Rig:
        return self.samples.rig

    @property
    def runs(self) -> list[Samples]:
        """Each stream that was played, from its first row after the run-up to its last."""
        samples, runs = self.samples, []
        ends = [event for event in self.events if event["event"] == "stream"]
        cuts = np.searchsorted(samples.tick, [end["tick"] for end in ends], side="right")
        for part, end in zip(np.split(samples.rows, cuts), [*ends, {}], strict=True):
            if len(played := np.flatnonzero(part[:, recording.STREAM_ROW] >= end.get("run_up", 0))):
                runs.append(Samples(self.rig, part[played[0] : played[-1] + 1]))
        return runs

    @property
    def caveat(self) -> str | None:
        if self.damaged_records:
            return f"{self.source} has {self.damaged_records} damaged part(s), which are left out."
        if not self.closed:
            return f"{self.source} is still open or was cut off; it is read as far as it goes."
        return None


def read_recording(path: Path | str) -> Recording:
    try:
        with Path(path).open("rb") as file:
            return parse_recording(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def parse_recording(file: BinaryIO, source: str) -> Recording:
    if file.read(len(MAGIC)) != MAGIC:
        raise InputError(f"{source} is no recording. `looprig recordings` lists them.")
    contents = _Contents(source)
    for opcode, body in _records(file):
        contents.add(opcode, body)
    return contents.finish()


def _records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The whole records. mcap's own readers raise at a cut, and are several times slower."""
    position, size = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    while position + RECORD_HEAD.size <= size:
        opcode, length = RECORD_HEAD.unpack(file.read(RECORD_HEAD.size))
        position += RECORD_HEAD.size + length
        if position > size or not opcode:
            return
        yield opcode, file.read(length)


class _Contents:
    def __init__(self, source: str) -> None:
        self._source = source
        self._decoder: _RowDecoder | None = None
        self._topics: dict[int, str] = {}
        self._parts: list[Samples] = []
        self._messages: list[bytes] = []
        self._events: list[dict[str, Any]] = []
        self._attachments: dict[str, bytes] = {}
        self._start_ns: int | None = None
        self._closed, self._damaged = False, 0

    def add(self, opcode: int, body: bytes) -> None:
        try:
            self._add(opcode, body)
            if self._messages and self._decoder:
                messages, self._messages = self._messages, []
                self._parts.append(Samples(self._decoder.rig, self._decoder.rows(messages)))
        except InputError:
            raise
        except Exception:  # Each decompressor and decoder has errors of its own.
            self._damaged += 1

    def finish(self) -> Recording:
        if not self._decoder:
            raise InputError(
                f"{self._source} holds no rig file: its start is cut off or damaged, or it "
                "is not looprig's. Choose another from `looprig recordings`."
            )
        samples = Samples.join(self._decoder.rig, self._parts)
        held = self._events, self._attachments, self._start_ns, self._closed, self._damaged
        return Recording(self._source, samples, *held)

    def _add(self, opcode: int, body: bytes) -> None:
        if opcode == Opcode.MESSAGE:
            return self._add_message(body)
        stream = ReadDataStream(io.BytesIO(body))
        if opcode == Opcode.CHUNK:
            chunk = Chunk.read(stream)
            if chunk.uncompressed_size > MAX_CHUNK_BYTES:
                raise ValueError("the chunk's size is damaged")
            unpacked, length = get_chunk_data_stream(chunk, validate_crc=True)
            for inner in _records(io.BytesIO(unpacked.read(length))):
                self._add(*inner)
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            self._topics[channel.id] = channel.topic
        elif opcode == Opcode.ATTACHMENT:
            if int.from_bytes(body[-4:], "little") not in (0, zlib.crc32(body[:-4])):
                raise ValueError("the attachment's checksum is wrong")
            attachment = Attachment.read(stream)
            self._attachments[attachment.name] = attachment.data
            if attachment.name == recording.RIG_ATTACHMENT:
                self._decoder = _RowDecoder(parse_rig(attachment.data.decode()))
        elif opcode == Opcode.METADATA:
            metadata = Metadata.read(stream)
            if metadata.name == "looprig" and int(metadata.metadata["format"]) > recording.FORMAT:
                raise InputError(f"{self._source} is from a newer release. Upgrade looprig.")
        elif opcode == Opcode.FOOTER:
            self._closed = True

    def _add_message(self, body: bytes) -> None:
        channel, _, time_ns, _ = MESSAGE_HEAD.unpack_from(body)
        topic = self._topics[channel]
        if topic == recording.SAMPLES_TOPIC:
            self._start_ns = self._start_ns or time_ns
            self._messages.append(body[MESSAGE_HEAD.size :])
        elif topic == recording.EVENTS_TOPIC:
            self._events.append(msgspec.json.decode(body[MESSAGE_HEAD.size :]))


class _RowDecoder:
    """The inverse of `RowLayout.as_maps`, with the work for each sample left to msgspec."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        paths = ["tick", "mode", "flags", "row"]
        fields: list[Any] = [(path, int) for path in paths]
        for group, names in recording.RowLayout(rig).names.items():
            keys = {f"channel{at}": name for at, name in enumerate(names)}
            members: list[Any] = [(key, float | None, math.nan) for key in keys]
            kind = msgspec.defstruct(group, members, rename=keys, frozen=True, gc=False)
            fields.append((group, kind, kind()))
            paths += [f"{group}.{key}" for key in keys]
        self._decode = msgspec.json.Decoder(msgspec.defstruct("Row", fields, gc=False)).decode
        self._flatten = operator.attrgetter(*paths)

    def rows(self, messages: list[bytes]) -> Floats:
        return np.array(list(map(self._flatten, map(self._decode, messages))), float)
