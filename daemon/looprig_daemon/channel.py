"""Messages between the supervisor and the loop. Neither side ever waits for the other."""

import socket
from typing import Any, Literal

import msgpack

# Beyond this the other side is not reading, and the sender must hold back what it can.
CONGESTED_BYTES = 4 * 2**20

IfArmed = Literal["adopt", "leave", "stop"]
"""What a loop does with a board that it finds armed. One that is left runs into its timeout."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection
        self._unpacker = msgpack.Unpacker()
        self._pack = msgpack.Packer().pack
        self.unsent = bytearray()

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def congested(self) -> bool:
        return len(self.unsent) > CONGESTED_BYTES

    def send(self, *message: Any) -> None:
        self.unsent += self._pack(message)
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: self._connection.send(self.unsent)]
        except (BlockingIOError, ConnectionError):
            pass  # A closed end shows at the next receive.

    def receive(self, most_bytes: int) -> list[list[Any]]:
        """Raises EOFError once the other process is gone."""
        try:
            data = self._connection.recv(most_bytes)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            raise EOFError
        self._unpacker.feed(data)
        return list(self._unpacker)

    def close(self) -> None:
        self._connection.close()
