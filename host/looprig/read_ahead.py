"""Goes through a source on a thread, so that its reader need not wait when the source does."""

import contextlib
import queue
import threading
from collections.abc import Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class ReadAhead(Generic[Item]):
    """At most `depth` items wait to be taken."""

    def __init__(self, source: Iterable[Item], depth: int) -> None:
        self._queue: queue.Queue[Item | Exception | None] = queue.Queue(depth)
        self._closed = False
        threading.Thread(target=self._read, args=[source], daemon=True).start()

    def take(self, timeout_s: float | None = None) -> Item | None:
        """None at the end. It raises what the source raised, or `queue.Empty` on a timeout."""
        if isinstance(item := self._queue.get(timeout=timeout_s), Exception):
            raise item
        return item

    def close(self) -> None:
        """The thread ends with the source's next item."""
        self._closed = True
        with contextlib.suppress(queue.Empty):
            self._queue.get_nowait()

    def _read(self, source: Iterable[Item]) -> None:
        try:
            for item in source:
                if self._closed:
                    return
                self._queue.put(item)
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)
