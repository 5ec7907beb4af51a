"""A thread for slow jobs, so that the loop or the supervisor never waits for them."""

import socket
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class Worker:
    """Runs jobs in order. Poll `fileno`, and `collect` calls back in the owner's thread."""

    def __init__(self, on_start: Callable[[], object] | None = None) -> None:
        self._pool = ThreadPoolExecutor(1, initializer=on_start)
        self._pool.submit(int)  # Starts the thread now, not in mid-run.
        self._alarm, self._bell = socket.socketpair()
        self._finished: deque[tuple[Callable[[Future[Any]], None], Future[Any]]] = deque()
        self.unfinished = 0

    def fileno(self) -> int:
        return self._alarm.fileno()

    def submit(self, job: Callable[[], Any], then: Callable[[Future[Any]], None]) -> Future[Any]:
        def ring(future: Future[Any]) -> None:
            self._finished.append((then, future))
            self._bell.send(b"!")

        self.unfinished += 1
        future = self._pool.submit(job)
        future.add_done_callback(ring)
        return future

    def collect(self) -> None:
        for _ in self._alarm.recv(256):
            then, future = self._finished.popleft()
            self.unfinished -= 1
            then(future)

    def close(self) -> None:
        """Waits for the jobs that are left."""
        self._pool.shutdown()
