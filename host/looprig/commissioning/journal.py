"""Finished trials on disk, so that an interrupted experiment goes on where it was.

The learning code is deterministic. Run again, it asks for the same trials, and gets those that
were finished from here.
"""

import hashlib
import shutil
from pathlib import Path

from looprig_models.runtime.arrays import Floats, pack_arrays, unpack_arrays
from looprig_protocol.files import write_atomically

FORMAT = 1


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._history = hashlib.sha256(bytes([FORMAT]))

    def note(self, circumstance: bytes) -> None:
        """Later answers hold only under this circumstance, such as a controller."""
        self._history.update(circumstance)

    def recall(self, *request: Floats) -> Floats | None:
        """The answer to `request`, if it was given before after the same earlier answers."""
        for array in request:
            self._history.update(array.tobytes())
        if not self._file.exists():
            return None
        answer = unpack_arrays(self._file.read_bytes())["answer"]
        self._history.update(answer.tobytes())
        return answer

    def keep(self, answer: Floats) -> None:
        """Answers the request that `recall` could not."""
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, pack_arrays({"answer": answer}))
        self._history.update(answer.tobytes())

    def discard(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)

    @property
    def _file(self) -> Path:
        return self._folder / f"{self._history.hexdigest()[:24]}.npz"
