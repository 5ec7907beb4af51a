"""A file or pipe as a row for each tick, checked before anything moves."""

import itertools
import math
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from looprig.cli.report import say
from looprig.streaming.options import Shaping, by_channel, check_names
from looprig.streaming.pipe import head_start
from looprig.streaming.resampling import Knots, resample
from looprig.tables import Table, TableOptions, open_table
from looprig.tables.formats import is_pipe
from looprig.tables.grid import Column
from looprig.tables.log import channel_columns, unit_conversion
from looprig.tables.matching import no_column
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.minimum_jerk import PEAK_SPEED
from looprig_protocol.rig import Rig

LONGEST_S = 366 * 86400
LARGEST_VALUE = 1e12
MOST_ROWS_AT_ONCE = 20_000_000
# A shorter file is read only once. So much of a fast pipe is checked before anything moves.
MOST_KEPT_ROWS = 500_000


class Trajectory(NamedTuple):
    source: str
    moving: list[str]
    """The tracked sensors that it has values for. The others hold."""
    chunks: Iterator[Floats]
    """A row for each tick, and a column for each moving sensor."""
    duration_s: float | None
    """None if the end is not known."""
    planned: bool = False
    """Its chunks also hold the references that `looprig plan` found, after the targets."""

    def targets(self, rig: Rig, held: Mapping[str, float] | None = None) -> Iterator[Floats]:
        """With a column for each tracked sensor. One not in `held` holds in mid-travel."""
        resting = [
            np.clip((held or {}).get(sensor.name, sum(sensor.travel) / 2), *sensor.bounds)
            for sensor in rig.tracked
        ]
        moving = [rig.tracked_names.index(name) for name in self.moving]
        for chunk in self.chunks:
            rows = np.tile(np.array(resting, float), (len(chunk), 1))
            rows[:, moving] = chunk[:, : len(moving)]
            yield rows


def read_trajectory(
    path: Path,
    rig: Rig,
    arguments: Namespace | None = None,
    held: Mapping[str, float] | None = None,
) -> Floats:
    """All of it, with a row for each tick and a column for each tracked sensor."""
    trajectory = open_trajectory(Path(path), rig, arguments)
    chunks, rows = [], 0
    for chunk in trajectory.targets(rig, held):
        chunks.append(chunk)
        rows += len(chunk)
        if max(rows, (trajectory.duration_s or 0) * rig.rate_hz) > MOST_ROWS_AT_ONCE:
            raise InputError(f"{trajectory.source} lasts over 20 million ticks. Use a part of it.")
    return np.concatenate(chunks)


def open_trajectory(path: Path, rig: Rig, arguments: Namespace | None = None) -> Trajectory:
    """`arguments` has the options of `add_trajectory_options`."""
    options, shaping = TableOptions.of(arguments), Shaping.of(arguments)
    table = open_table(path, options)
    reader = _KnotReader(table, rig, shaping)
    knots = reader.knots(table)
    if is_pipe(path):
        knots, ended = head_start(knots, shaping.buffer, MOST_KEPT_ROWS)
        if not ended:
            if shaping.repeat > 1:
                raise InputError("A live or long pipe cannot be repeated. Save it as a file first.")
            chunks = resample(knots, rig.rate_hz, shaping.between)
            return Trajectory(table.source, reader.moving, chunks, None, reader.planned)
    first, last, whole = _check_all(knots)
    seam_s = _seam_s(first, last, rig, reader.moving)
    laps = _laps(lambda: iter(whole or reader.knots(open_table(path, options))), seam_s, shaping)
    duration_s = (float(last.time_s[-1]) + seam_s) * shaping.repeat - seam_s
    chunks = resample(laps, rig.rate_hz, shaping.between)
    return Trajectory(
        table.source,
        reader.moving,
        chunks,
        None if math.isinf(duration_s) else duration_s,
        reader.planned,
    )


class _KnotReader:
    """A table's rows as scaled values within the rig's limits."""

    def __init__(self, table: Table, rig: Rig, shaping: Shaping) -> None:
        self._columns = _moving_columns(table, rig, shaping)
        self.moving = list(self._columns)
        self._sensors = [sensor for sensor in rig.tracked if sensor.name in self.moving]
        self._speed = shaping.speed
        scales = by_channel(shaping.scale, self.moving, "--scale")
        offsets = by_channel(shaping.offset, self.moving, "--offset")
        # Whoever gives a scale means it for the numbers that stand in the file.
        conversions = [
            (scales[x.name], 0) if x.name in scales else unit_conversion(self._columns[x.name], x)
            for x in self._sensors
        ]
        references = _planned_columns(table, rig, shaping)
        self.planned = bool(references)
        self._columns |= references
        self._gain, self._offset = np.array(conversions + [(1, 0)] * len(references), float).T
        self._offset += [offsets.get(name, 0) for name in self._columns]
        bounds = [x.bounds for x in self._sensors] + [(-math.inf, math.inf)] * len(references)
        self._low, self._high = np.array(bounds).clip(-LARGEST_VALUE, LARGEST_VALUE).T

    def knots(self, table: Table) -> Iterator[Knots]:
        for lines, time_s, written in table.series(list(self._columns.values())):
            with np.errstate(over="ignore"):
                time_s, values = time_s / self._speed, written * self._gain + self._offset
            # Scaling to exactly a limit may round past it.
            inside = values.clip(self._low, self._high)
            if (outside := np.abs(values - inside) > 1e-12 * np.abs(inside)).any():
                row, at = np.argwhere(outside)[0]
                value, origin = values[row, at], written[row, at]
                raise InputError(
                    f"{table.where(lines[row])}: {[*self._columns][at]} = {value:.10g}"
                    f"{'' if value == origin else f' (from {origin:.10g})'} is outside its limits, "
                    f"{self._low[at]:g} to {self._high[at]:g}. Mend it, or use --scale or --offset."
                )
            if time_s[-1] > LONGEST_S:
                row = (time_s > LONGEST_S).argmax()
                raise InputError(
                    f"{table.where(lines[row])}: it would take {time_s[row]:g} s to get here, and "
                    "the most is a year. Mend the time, or check --time-unit and --speed."
                )
            yield Knots(time_s, inside)


def _moving_columns(table: Table, rig: Rig, shaping: Shaping) -> dict[str, Column]:
    check_names(shaping.hold, rig.tracked_names, "--hold")
    names = [name for name in rig.tracked_names if name not in shaping.hold]
    if not names:
        raise InputError("--hold names every tracked sensor, so nothing would move.")
    if table.time_problem:
        raise InputError(table.time_problem)
    found = channel_columns(table, names)
    is_mapped = any(name in names for name, _ in table.options.map)
    is_untitled = not any(column.title for column in table.all_columns)
    if is_untitled and not is_mapped and len(table.columns) == len(names):
        found = dict(zip(names, table.columns, strict=True))
        listed = ", ".join(f"{column} as {name}" for name, column in found.items())
        say(f"{table.source} has no header: taking {listed}.")
    for name in names:
        if name not in found and not is_mapped:
            other = f", or keep it still with --hold {name}" if found else ""
            raise no_column(name, table.columns, table.source, other)
    return found


def _planned_columns(table: Table, rig: Rig, shaping: Shaping) -> dict[str, Column]:
    """A plan holds only for the trajectory as it was planned."""
    titles = {column.title: column for column in table.columns}
    names = [f"{name}_reference" for name in rig.tracked_names]
    is_changed = shaping.scale or shaping.offset or shaping.hold or shaping.speed != 1
    if is_changed or table.options.map or table.options.row_rate or not titles.keys() >= {*names}:
        return {}
    return {name: titles[name] for name in names}


def _check_all(knots: Iterator[Knots]) -> tuple[Knots, Knots, list[Knots] | None]:
    """The first part, the last, and all of them if they are few."""
    first = last = next(knots)
    kept, rows = [first], len(first.time_s)
    for last in knots:
        rows += len(last.time_s)
        if rows <= MOST_KEPT_ROWS:
            kept.append(last)
    return first, last, kept if kept[-1] is last else None


def _seam_s(first: Knots, last: Knots, rig: Rig, moving: list[str]) -> float:
    """From the end of a lap to the start of the next: none if they meet, else rate-limited."""
    rates = [rig.max_rate(sensor) for sensor in rig.tracked if sensor.name in moving]
    move_s = PEAK_SPEED * float(
        (np.abs(first.values[0] - last.values[-1])[: len(rates)] / rates).max()
    )
    if move_s < 1e-6 * rig.period_s and last.time_s[-1]:
        return 0.0
    return max(move_s, float(np.diff(last.time_s[-2:]).sum()) or rig.period_s)


def _laps(lap: Callable[[], Iterator[Knots]], seam_s: float, shaping: Shaping) -> Iterator[Knots]:
    start_s = end_s = 0.0
    for number in itertools.takewhile(lambda n: n < shaping.repeat, itertools.count()):
        for time_s, values in lap():
            new = slice(1 if number and not seam_s and not time_s[0] else 0, None)
            end_s = start_s + time_s[-1]
            yield Knots(start_s + time_s[new], values[new])
        start_s = end_s + seam_s
