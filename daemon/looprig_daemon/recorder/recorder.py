"""Records on a thread of its own, so that a slow or full disk holds nothing else up."""

import contextlib
import itertools
import logging
import queue
import shutil
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from looprig_daemon.recorder.writer import RecordingWriter
from looprig_models.runtime.arrays import Floats, pack_arrays
from looprig_protocol import recording
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig import Rig

log = logging.getLogger(__name__)
FLUSH_S = 0.5
RETRY_S = 5.0
# A stuck disk must not hold up a stop for longer.
PATIENCE_S = 0.1
# An hour's worth. The writer keeps an index entry in memory for each.
MOST_FLUSHES = 7200
MOST_WAITING_ITEMS = 4096
MB = 10**6

Item = Floats | dict[str, Any] | tuple[str, dict[str, Floats]]
"""Rows, an event, or a checkpoint's name and arrays."""


class Recorder:
    """A file begins at a checkpoint, so that each one can be replayed alone."""

    def __init__(self, rig: Rig, rig_text: str, paths: RigPaths) -> None:
        self._rig, self._rig_text, self._paths = rig, rig_text, paths
        self._items: queue.Queue[Item] = queue.Queue(MOST_WAITING_ITEMS)
        self._writer: RecordingWriter | None = None
        self._start_ns = time.time_ns()
        self._wants_checkpoint_at: float | None = None
        self._problem: str | None = None
        self._unrecorded_ticks = self._overflowed_ticks = self._unflushed_ticks = 0
        self._flushes = self._added = self._written = 0
        self._caught_up = threading.Condition()
        self._closing = False
        self._hurry = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, item: Item) -> None:
        try:
            self._items.put_nowait(item)
            self._added += 1
        except queue.Full:
            self._overflowed_ticks += len(item) if isinstance(item, np.ndarray) else 0
        # Someone is about to look at the run that has just ended.
        if isinstance(item, dict) and item["event"] in ("stream", "fault"):
            self._hurry.set()

    def catch_up(self) -> None:
        """Returns once all that was added can be read, or after a short patience."""
        self._hurry.set()
        with self._caught_up:
            self._caught_up.wait_for(lambda: self._written >= self._added, PATIENCE_S)

    def wants_checkpoint(self) -> bool:
        """True, once in a while, as long as a new file is due."""
        if self._wants_checkpoint_at is None or time.monotonic() < self._wants_checkpoint_at:
            return False
        self._wants_checkpoint_at = time.monotonic() + RETRY_S
        return True

    def status(self) -> dict[str, Any]:
        writer = self._writer
        return {
            "file": writer and str(writer.path),
            "problem": self._problem,
            "unrecorded_ticks": self._unrecorded_ticks + self._overflowed_ticks,
        }

    def close(self) -> None:
        self._closing = True
        self._hurry.set()
        self._thread.join(timeout=10)

    def _run(self) -> None:
        closing = False
        while not closing:
            self._hurry.wait(FLUSH_S)
            self._hurry.clear()
            closing = self._closing
            items = [self._items.get() for _ in range(self._items.qsize())]
            for is_rows, group in itertools.groupby(items, lambda x: isinstance(x, np.ndarray)):
                batch: list[Any] = list(group)
                for item in [np.concatenate(batch)] if is_rows else batch:
                    self._guarded(self._write, item)
            if items and self._writer:
                self._guarded(self._flush)
            with self._caught_up:
                self._written += len(items)
                self._caught_up.notify()
        self._guarded(self._finish)

    def _guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except OSError as error:
            problem = f"Recording has stopped: {error}. Free space in {self._paths.recordings}."
            if problem != self._problem:
                log.error(problem)
            self._problem, self._wants_checkpoint_at = problem, time.monotonic() + RETRY_S
            with contextlib.suppress(OSError):
                self._finish()
            self._unrecorded_ticks += self._unflushed_ticks
            self._unflushed_ticks = 0

    def _write(self, item: Item) -> None:
        if isinstance(item, dict):
            self._write_event(item)
        elif isinstance(item, tuple):
            if self._writer:
                self._writer.attach(item[0], pack_arrays(item[1]))
        elif self._writer:
            self._unflushed_ticks += len(item)
            self._writer.add_rows(item)
        else:
            self._unrecorded_ticks += len(item)

    def _write_event(self, event: dict[str, Any]) -> None:
        if event["event"] == "connected":
            self._start_ns = event["time_ns"]
            self._open()
        elif event["event"] == "checkpoint" and event["purpose"] == "rotate":
            self._open()
        if not self._writer:
            return
        self._writer.add_event(event)
        if event["event"] == "checkpoint" and (digest := event["controller"]):
            name = recording.controller_attachment(digest)
            if not self._writer.has(name):
                self._writer.attach(name, self._paths.controller_file(digest).read_bytes())
        elif event["event"] == "disconnected":
            self._finish()

    def _open(self) -> None:
        self._finish()
        self._paths.recordings.mkdir(parents=True, exist_ok=True)
        self._prune()
        self._check_space()
        stamp = time.strftime("%Y%m%d-%H%M%S")
        names = (f"{stamp}-{number:02}.mcap" for number in itertools.count())
        path = next(p for name in names if not (p := self._paths.recordings / name).exists())
        self._writer = RecordingWriter(path, self._rig, self._rig_text, self._start_ns)
        self._problem = self._wants_checkpoint_at = None

    def _flush(self) -> None:
        assert self._writer
        self._writer.flush()
        self._unflushed_ticks, self._flushes = 0, self._flushes + 1
        self._check_space()
        if self._writer.size > self._rig.recording.rotate_mb * MB or self._flushes > MOST_FLUSHES:
            self._wants_checkpoint_at = self._wants_checkpoint_at or time.monotonic()

    def _finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()
            self._unflushed_ticks = self._flushes = 0

    def _check_space(self) -> None:
        floor_mb = self._rig.recording.min_free_mb
        if shutil.disk_usage(self._paths.recordings).free < floor_mb * MB:
            raise OSError(f"the disk has less than {floor_mb:g} MB free")

    def _prune(self) -> None:
        if keep_mb := self._rig.recording.keep_mb:
            newest_first = sorted(self._paths.recordings.glob("*.mcap"), reverse=True)
            totals = itertools.accumulate(file.stat().st_size for file in newest_first)
            for file, total in list(zip(newest_first, totals, strict=True))[1:]:
                if total > keep_mb * MB:
                    file.unlink()
