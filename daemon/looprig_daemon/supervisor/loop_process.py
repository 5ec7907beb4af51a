"""The supervisor's end of the loop process."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from looprig_daemon import cores
from looprig_daemon.channel import Channel, IfArmed

OnReply = Callable[[str | None], None]
READ_BYTES = 2**16
MOST_AWAITED = 256


def python_command(module: str) -> list[str]:
    # -P keeps a user's working folder from shadowing our imports.
    return [sys.executable, "-P", "-m", module]


@contextlib.contextmanager
def deaf_to_signals() -> Iterator[None]:
    """For children. Ctrl-C and systemd signal them too, but the supervisor must end them itself."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class LoopProcess:
    def __init__(self, name: str, rig_text: str, rig_path: Path, if_armed: IfArmed) -> None:
        ours, theirs = socket.socketpair()
        with theirs, deaf_to_signals(), cores.every_core():
            self._process = subprocess.Popen(
                [*python_command("looprig_daemon.loop"), str(theirs.fileno()), name],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
            )
        setup = {"rig_text": rig_text, "rig_path": str(rig_path), "if_armed": if_armed}
        assert self._process.stdin
        with self._process.stdin as pipe:
            pipe.write(msgspec.json.encode(setup))
        self.channel = Channel(ours)
        self.pid = self._process.pid
        self.started = False
        self.heard_at = time.monotonic()
        self._numbers = itertools.count()
        self._awaited: dict[int, tuple[str, OnReply]] = {}

    def order(self, name: str, on_reply: OnReply | None = None, **arguments: Any) -> None:
        number = None
        if on_reply:
            if len(self._awaited) >= MOST_AWAITED and name != "stop":
                return on_reply("The daemon has too many requests waiting. Ask again later.")
            self._awaited[number := next(self._numbers)] = (name, on_reply)
        self.channel.send(name, number, arguments)

    def owes(self, order: str) -> bool:
        return any(name == order for name, _ in self._awaited.values())

    def receive(self, handle: Callable[..., None]) -> None:
        """Passes on each message that is no reply. Raises EOFError if the process has died."""
        if self.channel.unsent:
            self.channel.flush()
        for kind, *contents in self.channel.receive(READ_BYTES):
            self.started, self.heard_at = True, time.monotonic()
            if kind == "reply":
                self._awaited.pop(contents[0])[1](contents[1])
            else:
                handle(kind, *contents)

    def kill(self) -> list[tuple[str, OnReply]]:
        """Returns the orders that it never answered."""
        self._process.kill()
        self._process.wait()
        self.channel.close()
        return list(self._awaited.values())
