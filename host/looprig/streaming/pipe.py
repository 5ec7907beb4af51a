"""Gives a pipe a head start, so that the rig does not catch up with it."""

import itertools
import queue
import time
from collections.abc import Iterator

import numpy as np

from looprig.cli.report import say
from looprig.read_ahead import ReadAhead
from looprig.streaming.resampling import REACH, Knots

# What a pipe gives within this time is checked before anything moves, as a file would be.
CHECK_S = 1.0
POLL_S = 0.1
NOTICE_AFTER_S = 3.0


def head_start(
    knots: Iterator[Knots], buffer_s: float, most_rows: int
) -> tuple[Iterator[Knots], bool]:
    """Waits for `buffer_s` of trajectory. Returns the same knots, and whether they have ended."""
    arriving = ReadAhead(knots, depth=1)
    kept: list[Knots] = []
    rows, began = 0, time.monotonic()
    notice_at = began + buffer_s + NOTICE_AFTER_S
    # The newest rows only shape the curve, and cannot be played yet.
    newest = np.zeros(REACH + 1)
    while rows <= most_rows and (newest[0] < buffer_s or time.monotonic() < began + CHECK_S):
        try:
            if (part := arriving.take(POLL_S)) is None:
                return iter(kept), True
        except queue.Empty:
            if time.monotonic() > notice_at:
                say(f"Waiting for the pipe to get {buffer_s:g} s ahead; see --buffer.")
                notice_at = np.inf
            continue
        kept.append(part)
        rows += len(part.time_s)
        newest = np.append(newest, part.time_s)[-REACH - 1 :]
    return itertools.chain(kept, iter(arriving.take, None)), False
