"""A simulated board and its daemon as real processes, for demos, tests and benchmarks."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from looprig.client.client import Client
from looprig.simulator.injection import inject
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig_source import read_rig_name

START_S = 90.0
END_S = 15.0


class Stack:
    """Leaving the `with` block ends both. Their output goes to `log`."""

    def __init__(self, rig_path: Path, *sim_options: str, lock_step: bool = True) -> None:
        self.rig_path = rig_path
        self._sim_options = [*sim_options, *(["--lock-step"] if lock_step else [])]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.client = Client(rig_path)
        self.sim: subprocess.Popen[bytes] | None = None
        self.daemon: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start_sim()
            self.start_daemon()
            self.wait_until(lambda status: status["tick"] is not None and not status["loading"])
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def log(self) -> str:
        # The children share the file's position, so reading must not move it.
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    def start_sim(self) -> None:
        self.sim = self._start(["sim", *self._sim_options])

    def start_daemon(self) -> None:
        self.daemon = self._start(["daemon"])

    def inject(self, *faults: str) -> None:
        for fault in faults:
            inject(read_rig_name(self.rig_path), fault)

    def wait_until(
        self, condition: Callable[[dict[str, Any]], object], timeout_s: float = START_S
    ) -> dict[str, Any]:
        """Polls the daemon's status by the wall clock, and returns the one that satisfied."""
        deadline = time.monotonic() + timeout_s
        latest: object = None
        while time.monotonic() < deadline:
            try:
                if condition(status := self.client.status()):
                    return status
                latest = status
            except LooprigError as error:
                latest = error
            if any(process and (process.poll() or 0) > 0 for process in (self.sim, self.daemon)):
                raise LooprigError(f"The simulated rig failed. {self.log.strip()}")
            time.sleep(0.02)
        raise LooprigError(f"The simulated rig did not get ready: {latest}\n{self.log}")

    def close(self) -> None:
        self.client.close()
        for process in filter(None, (self.daemon, self.sim)):
            process.send_signal(signal.SIGCONT)
            process.terminate()
            try:
                process.wait(END_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._log.close()

    def _start(self, words: Sequence[str]) -> "subprocess.Popen[bytes]":
        # In a session of its own, Ctrl-C reaches only us, and we end the two in order. The pipe
        # closes even if we are killed, and that ends them too.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "looprig", *words, "--rig", str(self.rig_path)],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
            env=os.environ | {"LOOPRIG_END_WITH_INPUT": "1"},
        )


def end_with_parent() -> None:
    """In a process that a Stack started, ends it when its standard input closes."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop("LOOPRIG_END_WITH_INPUT", None):
        threading.Thread(target=watch, daemon=True).start()
