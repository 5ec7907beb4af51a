"""Runs a recording's samples through a controller again."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from looprig.client.samples import Samples
from looprig.recordings.reading import Recording
from looprig_models.runtime import Controller, ControllerFault
from looprig_models.runtime.arrays import Floats, unpack_arrays
from looprig_protocol.recording import Flag, checkpoint_attachment, controller_attachment

RESET = int(Flag.RESET)
PIECE_TICKS = 8192


class _Tick(NamedTuple):
    row: int
    tick: int
    flags: int
    y: list[float]
    applied: list[float]
    command: list[float]
    excitation: list[float]
    reference: list[float]
    ahead: list[float]


def replay_recorded(recording: Recording) -> tuple[Floats, NDArray[np.bool_]]:
    """The commands as the daemon's pilot computes them, and the rows that could be replayed."""
    samples = recording.samples
    commands, replayed = np.full_like(samples.command, np.nan), np.zeros(len(samples), bool)
    windows = {x["tick"]: x["rows"] for x in recording.events if x["event"] == "window"}
    marks = [x for x in recording.events if x["event"] == "checkpoint" and x["purpose"] != "save"]
    starts = np.searchsorted(samples.tick, [mark["tick"] for mark in marks]).tolist()
    stepped = np.flatnonzero(samples.flags & Flag.STEPPED)
    bounds = [actuator.bounds for actuator in samples.rig.actuators]
    for mark, start, end in zip(marks, starts, [*starts[1:], len(samples)], strict=False):
        rows = stepped[(stepped >= start) & (stepped < end)]
        if not len(rows) or not (controller := _restored(recording, mark)):
            continue
        replayed[rows] = True
        for tick in _ticks(samples, rows):
            if tick.flags & RESET:
                controller.reset(tick.y, tick.applied)
                controller.window[:] = windows.get(tick.tick, tick.reference)
            elif tick.row != start:  # The checkpoint holds the window for its own tick.
                controller.push_reference(tick.ahead if controller.preview else tick.reference)
            with contextlib.suppress(ControllerFault):  # The daemon met the same fault.
                command = controller.compute(tick.y, tick.applied)
                if not math.isnan(tick.excitation[0]):
                    excited = zip(command, tick.excitation, bounds, strict=True)
                    command = [min(max(u + x, low), high) for u, x, (low, high) in excited]
                commands[tick.row] = command
                controller.commit(command)
    return commands, replayed


def replay_other(samples: Samples, controller: Controller) -> Floats:
    """What `controller` would have commanded, had it seen the same and moved nothing."""
    controller.description.check_fits(samples.rig)
    commands = np.full_like(samples.command, np.nan)
    wanted = np.where(np.isnan(samples.reference), samples.target, samples.reference)
    rows = np.flatnonzero(
        np.isfinite(wanted).all(axis=1) & np.isfinite(samples.sensors).all(axis=1)
    )
    for stretch in np.split(rows, np.flatnonzero(np.diff(samples.tick[rows]) != 1) + 1):
        if not len(stretch):
            continue
        ahead = np.pad(wanted[stretch], ((0, controller.preview), (0, 0)), "edge")
        for at, tick in enumerate(_ticks(samples, stretch)):
            if not at or tick.flags & RESET:
                controller.reset(tick.y, tick.applied)
            controller.window[:] = ahead[at : at + 1 + controller.preview]
            commands[tick.row] = controller.compute(tick.y, tick.applied)
            controller.commit(tick.applied if math.isnan(tick.command[0]) else tick.command)
    return commands


def _restored(recording: Recording, mark: dict[str, Any]) -> Controller | None:
    """None if the file was cut off before all that it needs."""
    content = recording.attachments.get(controller_attachment(mark["controller"] or ""))
    state = recording.attachments.get(checkpoint_attachment(mark["number"]))
    if content is None or state is None:
        return None
    controller = Controller(content)
    controller.restore(unpack_arrays(state))
    controller.frozen = mark["frozen"]
    return controller


def _ticks(samples: Samples, rows: NDArray[np.intp]) -> Iterator[_Tick]:
    for first in range(0, len(rows), PIECE_TICKS):
        part = samples[chosen := rows[first : first + PIECE_TICKS]]
        groups = ("sensors", "applied", "command", "excitation", "reference", "ahead")
        columns = [chosen, part.tick, part.flags, *map(part.group, groups)]
        yield from map(_Tick._make, zip(*(column.tolist() for column in columns), strict=True))
