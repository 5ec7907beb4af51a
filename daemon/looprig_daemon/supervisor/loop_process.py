"""The supervisor's end of the loop process."""

import itertools
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from looprig_daemon.channel import Channel

OnReply = Callable[[str | None], None]
READ_BYTES = 2**20


def python_command(module: str) -> list[str]:
    # -P keeps a user's working folder from shadowing our imports.
    return [sys.executable, "-P", "-m", module]


class LoopProcess:
    def __init__(self, rig_text: str, rig_path: Path, may_adopt: bool) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python_command("looprig_daemon.loop"), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
            )
        setup = {"rig_text": rig_text, "rig_path": str(rig_path), "may_adopt": may_adopt}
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
            self._awaited[number := next(self._numbers)] = (name, on_reply)
        self.channel.send(name, number, arguments)

    def receive(self, handle: Callable[..., None]) -> None:
        """Passes on each message that is no reply. Raises EOFError if the process has died."""
        for kind, *contents in self.channel.receive(READ_BYTES):
            self.heard_at = time.monotonic()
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
