"""What the loop tells the supervisor, in the order that it happened."""

import math
import time
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any

from looprig_daemon.channel import Channel
from looprig_protocol.rig import Rig

BATCH_S = 0.04
MOST_ROWS = 256
# Waking the supervisor for each row of a slow rig would be a sixth of the daemon's work.
FEWEST_UNWATCHED_ROWS = 4


class Outbox:
    def __init__(self, rig: Rig, channel: Channel) -> None:
        self.channel = channel
        self.rows = array("d")
        """Records in the order of `RowLayout`, waiting to go as one batch."""
        self.row_count = 0
        self.watched = True
        """Whether a client may be waiting for the newest row."""
        self._batch_due = 0.0
        self.counters: Counter[str] = Counter()
        self.no_actuators: Sequence[float] = [math.nan] * len(rig.actuators)
        self.no_references: Sequence[float] = [math.nan] * len(rig.tracked)

    def record(self, row: list[float]) -> None:
        self.rows.fromlist(row)
        self.row_count += 1

    def batch_is_due(self, now: float) -> bool:
        fewest = 1 if self.watched else FEWEST_UNWATCHED_ROWS
        return self.row_count >= (fewest if now >= self._batch_due else MOST_ROWS)

    def event(self, kind: str, tick: int, **fields: Any) -> None:
        self.send("event", {"event": kind, "tick": tick, **fields})

    def send(self, *message: Any) -> None:
        self.flush_rows()
        self.channel.send(*message)

    def flush_rows(self) -> None:
        if self.channel.congested:
            self.counters["unrecorded_ticks"] += self.row_count
        elif self.row_count:
            self.channel.send("rows", self.rows.tobytes())
            self._batch_due = time.monotonic() + BATCH_S
        del self.rows[:]
        self.row_count = 0
