"""What the daemon must remember across a restart."""

import logging
from concurrent.futures import Future, wait
from pathlib import Path

import msgspec

from looprig_daemon.worker import Worker
from looprig_protocol.errors import LooprigError
from looprig_protocol.files import write_atomically

log = logging.getLogger(__name__)
FORMAT = 1
# Long enough for any healthy disk, so a reply means stored; a stuck one holds up little.
PATIENCE_S = 0.1


class Remembered(msgspec.Struct, frozen=True):
    format: int = FORMAT
    fault: str | None = None
    stopped: bool = False
    controller: str | None = None
    controller_name: str | None = None
    frozen: bool = False
    has_connected: bool = False
    needs_zero: list[str] = []


class Stored:
    def __init__(self, folder: Path, disk: Worker) -> None:
        self._path, self._disk = folder / "state.json", disk
        self.problem: str | None = None
        try:
            self.now = msgspec.json.decode(self._path.read_bytes(), type=Remembered)
        except (FileNotFoundError, NotADirectoryError):
            self.now = Remembered()
        except (OSError, msgspec.DecodeError) as error:
            # It may have held a fault, so the safe reading is that it did.
            self.now = Remembered(
                fault=f"{self._path} is unreadable ({error}). Check the rig, then `looprig clear`."
            )
        if self.now.format != FORMAT:
            raise LooprigError(f"{self._path} is from a newer release. Upgrade looprig.")

    def update(self, **changes: object) -> None:
        before, self.now = self.now, msgspec.structs.replace(self.now, **changes)
        if self.now != before or self.problem:
            content = msgspec.json.encode(self.now)
            wait([self._disk.submit(lambda: self._write(content), self._written)], PATIENCE_S)

    def _write(self, content: bytes) -> None:
        self._path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        write_atomically(self._path, content)

    def _written(self, result: Future[None]) -> None:
        error = result.exception()
        self.problem = f"Faults and stops are not being stored: {error}." if error else None
        if self.problem:
            log.error(self.problem)
