"""The ZeroMQ sockets, and the lock that keeps a rig to one daemon."""

import contextlib
import fcntl
import functools
import os
import time
from collections.abc import Container
from typing import Any, TextIO

import msgpack
import zmq

from looprig_daemon.supervisor.caller import Caller
from looprig_daemon.supervisor.commands import decode_request
from looprig_daemon.supervisor.gate import VIEWING, Gate
from looprig_protocol.errors import LooprigError
from looprig_protocol.keys import Keyring
from looprig_protocol.paths import RigPaths, unit_name
from looprig_protocol.requests import MAX_REQUEST_BYTES
from looprig_protocol.rig import Rig

# Batches that wait for one subscriber. Past this it loses them, and no one else notices.
SUBSCRIBER_BACKLOG = 256
# Requests that wait from one client. Past this it has to wait itself.
REQUEST_BACKLOG = 8
# A client that has asked within this time is likely to ask again.
ATTENTION_S = 5.0


class Endpoints:
    """Poll `sources`; then call `maintain`, and `receive` if `commands` is readable."""

    def __init__(self, rig: Rig, paths: RigPaths) -> None:
        self._paths = paths
        self._lock = _claim(rig.name, paths)
        self._context = zmq.Context()
        self.commands = self._context.socket(zmq.ROUTER)
        self.commands.maxmsgsize, self.commands.rcvhwm = MAX_REQUEST_BYTES, REQUEST_BACKLOG
        self.telemetry = self._context.socket(zmq.XPUB)
        self.telemetry.sndhwm = SUBSCRIBER_BACKLOG
        self.telemetry.maxmsgsize = 1024
        for socket, path in (
            (self.telemetry, paths.telemetry_socket),
            (self.commands, paths.command_socket),
        ):
            socket.bind(f"ipc://{path}")
            path.chmod(0o660)
        self._subscriptions: set[bytes] = set()
        self._asked_at = time.monotonic()
        self.sources = [self.commands, self.telemetry]
        self._gate: Gate | None = None
        if rig.remote:
            try:
                self._gate = Gate(rig.remote, Keyring(paths.keys), self.commands, self.telemetry)
            except BaseException:
                self.close()
                raise
            self.sources.append(self._gate.questions)

    @property
    def watched(self) -> bool:
        return self.wanted(b"samples") or time.monotonic() - self._asked_at < ATTENTION_S

    def maintain(self, ready: Container[object]) -> None:
        if self.telemetry in ready:
            self._note_subscription()
        if self._gate:
            self._gate.maintain()
            if self._gate.questions in ready:
                self._gate.answer()

    def receive(self) -> tuple[list[bytes], Caller] | None:
        """The next request's frames and its sender; None if the sender's key may not ask it."""
        parts = self.commands.recv_multipart(copy=False)
        self._asked_at = time.monotonic()
        frames = [part.bytes for part in parts]
        split = frames.index(b"") + 1 if b"" in frames else 1
        request, caller = frames[split:], Caller(functools.partial(self._reply, frames[:split]))
        try:
            if not (self._may_command(parts[-1]) or isinstance(decode_request(request), VIEWING)):
                raise LooprigError(
                    "Your key is view-only, so it cannot command this rig. Ask for `looprig keys "
                    "allow` without --view-only."
                )
        except LooprigError as error:
            caller.fail(error)
            return None
        return request, caller

    def wanted(self, topic: bytes) -> bool:
        return any(map(topic.startswith, self._subscriptions))

    def publish(self, topic: bytes, message: Any) -> None:
        self.telemetry.send_multipart([topic, msgpack.packb(message)])

    def close(self) -> None:
        self.telemetry.close(linger=200)
        self._context.destroy(linger=200)
        self._paths.command_socket.unlink(missing_ok=True)
        self._paths.telemetry_socket.unlink(missing_ok=True)
        self._lock.close()

    def _reply(self, route: list[bytes], message: dict[str, Any]) -> None:
        self.commands.send_multipart([*route, msgpack.packb(message)])

    def _note_subscription(self) -> None:
        change = self.telemetry.recv()
        if change.startswith(b"\1"):
            self._subscriptions.add(change[1:])
        elif change.startswith(b"\0"):
            self._subscriptions.discard(change[1:])

    def _may_command(self, frame: zmq.Frame) -> bool:
        if not self._gate:
            return True
        try:
            key = frame.get("User-Id")
        except zmq.ZMQError:
            return True  # It came by the local socket, which its folder guards.
        return self._gate.may_command(str(key))


def _claim(name: str, paths: RigPaths) -> TextIO:
    found = RigPaths(name)
    if found.runtime != paths.runtime and os.path.lexists(found.runtime):
        raise LooprigError(
            f"The rig {name!r} already has a daemon, the system service. End it with `sudo "
            f"systemctl stop {unit_name(name)}`, or give this rig another `name`."
        )
    paths.create_runtime_folder()
    with contextlib.suppress(OSError):  # A full disk must not keep the daemon from starting.
        paths.state.mkdir(mode=paths.folder_mode, parents=True, exist_ok=True)
    lock = (paths.runtime / "lock").open("a+")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with lock:
            lock.seek(0)
            raise LooprigError(
                f"The rig {name!r} already has a daemon, process {lock.read()}. End that one, or "
                "give this rig another `name`."
            ) from None
    lock.truncate(0)
    print(os.getpid(), end="", file=lock, flush=True)
    return lock
