"""Gives loops the upper half of the cores, and looprig's background work the lower half.

Linux moves serial bytes on a thread of ordinary priority. However high the loop's priority is,
its samples wait for that thread, which waits behind whatever else runs on its core.

Each choice holds for the calling thread, and for whatever that starts from then on.
"""

import contextlib
import os
import sys
from collections.abc import Iterator

_CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
_HALF = len(_CORES) // 2


def keep_to_loop_cores() -> None:
    _confine_to(_CORES[_HALF:])


def keep_to_background_cores() -> None:
    _confine_to(_CORES[:_HALF])


@contextlib.contextmanager
def every_core() -> Iterator[None]:
    """For starting a process from a background thread."""
    _confine_to(_CORES)
    try:
        yield
    finally:
        keep_to_background_cores()


def _confine_to(cores: list[int]) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # There is only one core, or some have been taken away.
            os.sched_setaffinity(0, cores)
