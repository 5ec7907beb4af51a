"""Requests and subscriptions over ZeroMQ."""

from pathlib import Path
from typing import Any

import msgpack
import zmq

from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig_source import read_rig_name

CONNECT_S = 0.5
REPLY_S = 5.0


class Connection:
    """A request that fails takes its socket with it, so nothing is delivered late."""

    def __init__(self, rig: Path) -> None:
        self._name = read_rig_name(rig)
        self._context = zmq.Context()
        self._socket: zmq.Socket[bytes] | None = None

    def request(self, command: str, timeout_s: float = REPLY_S, **fields: Any) -> dict[str, Any]:
        socket, self._socket = self._socket or self._open(zmq.REQ), None
        try:
            if not socket.poll(int(1000 * CONNECT_S), zmq.POLLOUT):
                raise self._no_daemon()
            socket.send(msgpack.packb({"command": command, **fields}))
            if not socket.poll(int(1000 * timeout_s)):
                raise LooprigError(
                    f"The daemon did not answer `{command}` within {timeout_s:g} s. It may have "
                    "restarted or be stuck: check its log and `looprig status`."
                )
            reply: dict[str, Any] = msgpack.unpackb(socket.recv())
        except BaseException:
            socket.close()
            raise
        self._socket = socket
        if not reply.pop("ok"):
            raise (InputError if reply["bad_input"] else LooprigError)(reply["error"])
        return reply

    def subscribe(self, topic: str) -> "zmq.Socket[bytes]":
        socket = self._open(zmq.SUB)
        socket.subscribe(topic)
        return socket

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _open(self, kind: int) -> "zmq.Socket[bytes]":
        paths = RigPaths(self._name)
        paths.check_runtime_folder()
        path = paths.command_socket if kind == zmq.REQ else paths.telemetry_socket
        if not path.exists():
            raise self._no_daemon()
        socket: zmq.Socket[bytes] = self._context.socket(kind)
        socket.linger, socket.immediate = 0, 1
        socket.connect(f"ipc://{path}")
        return socket

    def _no_daemon(self) -> LooprigError:
        return LooprigError(
            f"No daemon is running for the rig {self._name!r}. Start one with `looprig daemon`."
        )
