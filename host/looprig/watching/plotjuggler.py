"""Samples as PlotJuggler's ZMQ subscriber reads them: one msgpack map in each message."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

GROUPS = ("sensors", "applied", "command", "excitation", "target", "reference")


def sample_maps(batches: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """`timestamp` is Unix time, spaced by the board's clock. It rises through any restart."""
    epoch, last_t, timestamp = 0.0, float("inf"), 0.0
    for batch in batches:
        columns = [(group, batch[group].items()) for group in GROUPS]
        for index, t in enumerate(batch["t"]):
            if t <= last_t:
                epoch = max(time.time() - batch["t"][-1], timestamp - t + 1e-3)
            last_t, timestamp = t, epoch + t
            sample = {"timestamp": timestamp} | {key: batch[key][index] for key in ("tick", "mode")}
            for group, channels in columns:
                # NaN, which marks what does not apply, is the one value unequal to itself.
                if values := {name: x for name, column in channels if (x := column[index]) == x}:
                    sample[group] = values
            yield sample
