"""Requests and subscriptions over ZeroMQ."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import zmq

from looprig.client.routes import LocalRoute, Route
from looprig_protocol.errors import InputError, LooprigError

REPLY_S = 5.0
# A reply may be just behind the news that its sender has gone.
LAST_WORD_MS = 50
NEWS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_CLOSED
)


class Line(NamedTuple):
    """A socket, and the monitor that tells when its connection is made or lost."""

    socket: "zmq.Socket[bytes]"
    monitor: "zmq.Socket[bytes]"

    def stop_monitoring(self) -> None:
        self.socket.disable_monitor()
        self.monitor.close()

    def close(self) -> None:
        if not self.socket.closed:
            self.stop_monitoring()
            self.socket.close()


class Connection:
    """A request that fails takes its socket with it, so nothing is delivered late."""

    def __init__(self, rig: Path, address: str | None = None) -> None:
        self._route: Route
        if address is None:
            self._route = LocalRoute(rig)
        else:
            from looprig.client.remote_route import RemoteRoute  # Keeps local commands quick.

            self._route = RemoteRoute(address)
        self._context = zmq.Context()
        self._context.linger = 0
        self._line: Line | None = None
        self._opened = 0

    def request(self, command: str, timeout_s: float = REPLY_S, **fields: Any) -> dict[str, Any]:
        message = msgpack.packb({"command": command, **fields})
        line, self._line = self._line, None
        if line and line.monitor.poll(0):  # The daemon has gone since, and may be back.
            line.close()
            line = None
        line = line or self._open(zmq.REQ)
        try:
            reply = _exchange(line, message, command, timeout_s)
        except BaseException:
            line.close()
            raise
        self._line = line
        if not reply.pop("ok"):
            raise (InputError if reply["bad_input"] else LooprigError)(reply["error"])
        return reply

    def subscribe(self, topic: str) -> "zmq.Socket[bytes]":
        """The socket outlasts a restart of the daemon."""
        line = self._open(zmq.SUB, topic)
        line.stop_monitoring()
        return line.socket

    def close(self) -> None:
        if self._line:
            self._line.close()
        self._line = None
        self._context.destroy()

    def _open(self, kind: int, topic: str = "") -> Line:
        """Returns once the daemon has answered the handshake."""
        if self._context.closed:
            raise LooprigError("This client is closed. Make a new one.")
        self._opened += 1
        socket: zmq.Socket[bytes] = self._context.socket(kind)
        line = Line(socket, socket.get_monitor_socket(NEWS, f"inproc://news-{self._opened}"))
        try:
            if kind == zmq.SUB:
                socket.subscribe(topic)
            else:
                socket.reconnect_ivl = -1  # What was meant for one daemon must not reach the next.
            self._route.connect(socket)
            if not line.monitor.poll(int(1000 * REPLY_S)):
                raise _silence("at all", REPLY_S)
            event = int.from_bytes(line.monitor.recv_multipart()[0][:2], sys.byteorder)
            if event != zmq.EVENT_HANDSHAKE_SUCCEEDED:
                raise self._route.explain(event)
        except BaseException:
            line.close()
            raise
        return line


def _exchange(line: Line, message: bytes, command: str, timeout_s: float) -> dict[str, Any]:
    poller = zmq.Poller()
    for source in line:
        poller.register(source, zmq.POLLIN)
    try:
        line.socket.send(message, zmq.DONTWAIT)
    except zmq.Again:
        raise _lost(command) from None
    if not (ready := dict(poller.poll(int(1000 * timeout_s)))):
        raise _silence(f"`{command}`", timeout_s)
    if line.socket not in ready and not line.socket.poll(LAST_WORD_MS):
        raise _lost(command)
    reply: dict[str, Any] = msgpack.unpackb(line.socket.recv())
    return reply


def _silence(what: str, timeout_s: float) -> LooprigError:
    return LooprigError(
        f"The daemon did not answer {what} within {timeout_s:g} s. It may be stuck: check its log."
    )


def _lost(command: str) -> LooprigError:
    return LooprigError(
        f"The daemon ended, restarted or was cut off before it answered `{command}`. See "
        "`looprig status` for whether that took effect."
    )
