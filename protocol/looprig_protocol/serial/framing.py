"""Frames on the wire: COBS(msgpack + CRC-16/CCITT-FALSE), each ended by a zero byte."""

from binascii import crc_hqx

import msgspec
from cobs import cobs

from looprig_protocol.serial.messages import MAX_FRAME_BYTES, FromBoard, Message

CRC_SEED = 0xFFFF
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(FromBoard).decode


def frame_payload(payload: bytes) -> bytes:
    frame: bytes = cobs.encode(payload + crc_hqx(payload, CRC_SEED).to_bytes(2))
    return frame + b"\0"


def encode(message: Message) -> bytes:
    return frame_payload(_pack(message))


class Decoder:
    """Turns bytes from a board into messages, and counts what it had to discard."""

    def __init__(self) -> None:
        self.discarded = 0
        self.foreign: bytes | None = None
        """The last payload with a good CRC that is no message of this protocol version."""
        self._unfinished = b""

    @property
    def holds_junk(self) -> bool:
        """Bytes have come that no zero has ended yet."""
        return bool(self._unfinished)

    def feed(self, data: bytes) -> list[FromBoard]:
        *frames, rest = (self._unfinished + data).split(b"\0")
        # No frame is longer, so the cut only keeps a stream without zeros from growing.
        self._unfinished = rest[: 2 * MAX_FRAME_BYTES]
        messages = []
        for frame in frames:
            try:
                checked = cobs.decode(frame)
                if crc_hqx(checked, CRC_SEED) == 0:
                    messages.append(_unpack(checked[:-2]))
                elif frame:
                    self.discarded += 1
            except cobs.DecodeError:
                self.discarded += 1
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self.discarded += 1
                self.foreign = checked[:-2]
        return messages
