"""The ZeroMQ sockets, and the lock that keeps a rig to one daemon."""

import fcntl
import os
from typing import Any

import msgpack
import zmq

from looprig_protocol.errors import LooprigError
from looprig_protocol.paths import RigPaths
from looprig_protocol.requests import MAX_REQUEST_BYTES
from looprig_protocol.rig import Rig

# Batches that wait for one subscriber. Past this it loses them, and no one else notices.
SUBSCRIBER_BACKLOG = 256


class Endpoints:
    def __init__(self, rig: Rig, paths: RigPaths) -> None:
        self._paths = paths
        paths.create_runtime_folder()
        self._lock = (paths.runtime / "lock").open("a+")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.seek(0)
            raise LooprigError(
                f"The rig {rig.name!r} already has a daemon, process {self._lock.read()}. End "
                "that one, or give this rig another `name`."
            ) from None
        self._lock.truncate(0)
        print(os.getpid(), end="", file=self._lock, flush=True)

        self._context = zmq.Context()
        self.commands = self._context.socket(zmq.ROUTER)
        self.commands.maxmsgsize = MAX_REQUEST_BYTES
        self.telemetry = self._context.socket(zmq.XPUB)
        self.telemetry.sndhwm = SUBSCRIBER_BACKLOG
        self.telemetry.maxmsgsize = 1024
        for socket, path in (
            (self.commands, paths.command_socket),
            (self.telemetry, paths.telemetry_socket),
        ):
            socket.bind(f"ipc://{path}")
            path.chmod(0o660)
        self._subscriptions: set[bytes] = set()

    def reply(self, route: list[bytes], message: dict[str, Any]) -> None:
        self.commands.send_multipart([*route, msgpack.packb(message)])

    def note_subscription(self) -> None:
        """Call when `telemetry` is readable."""
        change = self.telemetry.recv()
        if change.startswith(b"\1"):
            self._subscriptions.add(change[1:])
        else:
            self._subscriptions.discard(change[1:])

    def wanted(self, topic: bytes) -> bool:
        return any(map(topic.startswith, self._subscriptions))

    def publish(self, topic: bytes, message: Any) -> None:
        self.telemetry.send_multipart([topic, msgpack.packb(message)])

    def close(self) -> None:
        self._context.destroy(linger=200)
        self._paths.command_socket.unlink(missing_ok=True)
        self._paths.telemetry_socket.unlink(missing_ok=True)
        self._lock.close()
