"""Which column is the time, and its values as seconds from the first row."""

import math
import re
from collections.abc import Sequence

import numpy as np

from looprig.tables.grid import Block, Column
from looprig.tables.options import TableOptions
from looprig.tables.stamps import STAMP, StampReader
from looprig.tables.units import SECONDS, is_unit, seconds_in, words_of
from looprig_models.runtime.arrays import Floats

TIME_WORDS = {"time", "times", "timestamp", "timestamps", "datetime", "elapsed", "t"}
TIME_WORDS |= {"zeit", "tiempo", "tempo", "tijd", "tid", "czas", "время", "时间", "時間"}
# These are also the names of other things, so such a column must rise to be the time.
HINTS = {"temps", "ts", "tt", "tout", "stamp", "clock", "epoch", "uptime", "runtime", "date"}
FILLERS = {"in", "unix", "utc", "rel", "relative", "stamp"}
# Words that make a unit another one, as in time_m_sec, time x100 s and tenths of a second.
SCALED = re.compile(r"\b([mμun] s(ecs?)?|x?10+|centi|deci|(ten|hundred|thousand)ths?)\b")
# Unix time in seconds between the years 2001 and 2096.
EPOCH_S = (1e9, 4e9)
# A spreadsheet's dates between the years 2000 and 2064.
SERIAL_DAYS = (36_526, 60_000)


class Unclear(Exception):
    """The rows can be read, but their times cannot. The message says what would settle it."""


def is_time_title(title: str) -> bool:
    words = words_of(Column.titled(0, title).name)
    rest = [word for word in words if word not in SECONDS and word not in FILLERS]
    return bool(rest) and len(rest) <= 2 and all(word in TIME_WORDS for word in rest)


def find_time(columns: Sequence[Column], block: Block) -> Column:
    numeric = [each for each in columns if np.isfinite(block.values[:, each.position]).any()]
    rising = [each for each in numeric if _rises(block.values[:, each.position])]
    stamped = [each for each in columns if _stamp_parts(block, each)]
    clocks = [each for each in stamped if "clock" in _stamp_parts(block, each)]
    named = [each for each in numeric if _is_surely_time(each)]
    named = [each for each in named if each.name != "t"] or named
    hinted = [each for each in rising if _may_be_time(each)]
    if named or (hinted and not clocks):
        choices = [each for each in named if each in rising] or named or hinted
        if len({_elapsed(block, each) for each in choices}) > 1:
            raise _either(choices)
        return choices[0]
    if stamped:
        return (clocks or stamped)[0]
    if unreadable := [each for each in columns if _is_surely_time(each)]:
        return unreadable[0]
    if not any(each.title for each in columns) and len(columns) > 1 and rising:
        return _unnamed_time(rising, block)
    raise Unclear(
        "has no time column that looprig knows. Name it with --time COLUMN, or give the rows a "
        "second with --row-rate HZ."
    )


def counts_rows(values: Floats) -> bool:
    return bool(values[0] in (0, 1) and (values == values[0] + np.arange(len(values))).all())


class Clock:
    """Call `seconds` on each block in turn."""

    def __init__(
        self, column: Column, columns: Sequence[Column], block: Block, options: TableOptions
    ) -> None:
        self.column = column
        self.positions = [column.position]
        """A date may stand in a column of its own."""
        self.unit_is_assumed = False
        self._stamps: list[StampReader] = []
        self._origin_s: float | None = None
        given_s = seconds_in(options.time_unit or "")
        if parts := _stamp_parts(block, column):
            self._prepare_stamps(parts, columns, block, options)
            return
        self._origin = float(block.values[0, column.position])
        unit_s = given_s or _stated_unit_s(column) or _epoch_unit_s(self._origin)
        if unit_s is None:
            _check_may_be_seconds(column, block.values[:, column.position])
        self.unit_is_assumed, self._unit_s = unit_s is None, unit_s or 1.0

    def __str__(self) -> str:
        if self._stamps:
            return f"{self.column}, as timestamps"
        unit = next(name for name, seconds in SECONDS.items() if seconds == self._unit_s)
        return f"{self.column}, {'taken to be ' if self.unit_is_assumed else ''}in {unit}"

    def seconds(self, block: Block) -> Floats:
        if self._stamps:
            return self._stamped_seconds(block)
        with np.errstate(all="ignore"):
            elapsed = block.values[:, self.column.position] - self._origin
            seconds = (
                elapsed * self._unit_s if self._unit_s > 1 else elapsed / round(1 / self._unit_s)
            )
            # Unix time has digits only down to the microsecond.
            return seconds.round(6) if self._origin * self._unit_s > EPOCH_S[0] else seconds

    def _prepare_stamps(
        self, parts: set[str], columns: Sequence[Column], block: Block, options: TableOptions
    ) -> None:
        if "date" not in parts:
            dates = [each.position for each in columns if _stamp_parts(block, each) == {"date"}]
            self.positions = [*dates[:1], self.column.position]
        cell, unit = block.cell(0, self.column.position), self.column.unit.lower()
        last_field_s = seconds_in(options.time_unit or "") or {"hh:mm": 60, "mm:ss": 1}.get(unit)
        is_bare = parts == {"clock"} and len(self.positions) == 1
        if is_bare and cell.count(":") == 1 and not last_field_s:
            raise Unclear(
                f"has times like {cell}. Give --time-unit s for minutes and seconds, or "
                "--time-unit min for hours and minutes."
            )
        orders = [options.dates == "day-first"] if options.dates else [True, False]
        if ("date" not in parts and len(self.positions) == 1) or cell[:4].isdigit():
            orders = orders[:1]
        self._stamps = [StampReader(day_first=x, last_field_s=last_field_s or 1) for x in orders]

    def _stamped_seconds(self, block: Block) -> Floats:
        blank = [""] * len(block.lines)
        parts = [block.texts.get(position, blank) for position in self.positions]
        cells = parts[0]
        if len(parts) > 1:
            cells = [f"{date.strip()} {clock.strip()}" for date, clock in zip(*parts, strict=True)]
        readings = {reader: reader.seconds(cells) for reader in self._stamps}
        fewest = min(np.isnan(each).sum() for each in readings.values())
        self._stamps = [x for x, each in readings.items() if np.isnan(each).sum() == fewest]
        first, *other = (readings[reader] for reader in self._stamps)
        if self._origin_s is None:
            self._origin_s = float(first[0])
        if other and (differs := np.abs(first - other[0]) > 0).any():
            row = int(differs.argmax())
            raise Unclear(
                f"has dates that can be read two ways, up to {cells[row].strip()!r} on line "
                f"{block.lines[row]}. Give --dates day-first or --dates month-first."
            )
        return first - self._origin_s


def _stamp_parts(block: Block, column: Column) -> set[str]:
    for cell in block.texts.get(column.position, [])[:3]:
        if stamp := STAMP.fullmatch(cell.strip()):
            return {part for part in ("date", "clock", "fraction", "half") if stamp[part]}
    return set()


def _is_surely_time(column: Column) -> bool:
    """A capital T is as often a temperature."""
    other_unit = is_unit(column.unit) and not seconds_in(column.unit)
    if column.name[:1] == "T" and words_of(column.name)[:1] == ["t"]:
        return is_time_title(column.name) and bool(_stated_unit_s(column))
    return is_time_title(column.name) and not (other_unit and column.name == "t")


def _may_be_time(column: Column) -> bool:
    words = words_of(column.name)
    if column.unit:
        return bool(seconds_in(column.unit))
    if len(words) > 1 and words[-1] not in SECONDS and is_unit(words[-1]):
        return False
    # In `x_m_s` and `v/s` the second is part of a speed, and `min` may be a minimum.
    timed = [word for word in words if word in SECONDS and len(word) > 1 and word != "min"]
    named = any(word in HINTS or word in TIME_WORDS - {"t"} for word in words)
    return bool(timed) or named or words == ["t"] or "".join(words).endswith(("time", "secs"))


def _stated_unit_s(column: Column) -> float | None:
    if plain_s := seconds_in(column.unit):
        return plain_s
    units = [SECONDS[word] for word in words_of(column.unit or column.name) if word in SECONDS]
    # Neither "10 ms" nor "h:mm" is a plain unit.
    is_plain = not re.search(r"[\d:]", column.unit) and not _is_scaled(column)
    return units[-1] if units and is_plain else None


def _is_scaled(column: Column) -> bool:
    return bool(SCALED.search(" ".join(words_of(column.title))))


def _check_may_be_seconds(column: Column, values: Floats) -> None:
    words = words_of(column.name)
    has_suffix = len(words) > 1 and words[0] in TIME_WORDS and not is_time_title(column.name)
    if column.unit.strip("- ") or has_suffix or _is_scaled(column):
        raise Unclear(f"has its time in an unknown unit, in {column}. Give it with --time-unit.")
    if SERIAL_DAYS[0] < values[0] < SERIAL_DAYS[1] and len(values) > 1:
        step = float(values[1] - values[0])
        if 0 < step < 0.05 and not math.isclose(step, round(step, 4), rel_tol=1e-4):
            raise Unclear(
                f"has times like {values[0]:.10g}, as a spreadsheet stores dates. Give "
                "--time-unit d if they are, or else --time-unit s."
            )


def _epoch_unit_s(first: float) -> float | None:
    return next((x for x in (1.0, 1e-3, 1e-6, 1e-9) if EPOCH_S[0] < first * x < EPOCH_S[1]), None)


def _rises(values: Floats) -> bool:
    """Mostly, so that a time column with a bad row is still found, and then refused."""
    with np.errstate(all="ignore"):
        steps = np.diff(values)
    return bool((steps > 0).sum() > 0.7 * len(steps) - 0.5 and (steps < 0).sum() <= len(steps) / 4)


def _elapsed(block: Block, column: Column) -> str:
    """To three digits, which is enough to tell whether two columns keep the same time."""
    first, last = block.values[[0, -1], column.position].tolist()
    return f"{(last - first) * (_stated_unit_s(column) or _epoch_unit_s(first) or 1):.3g}"


def _unnamed_time(rising: list[Column], block: Block) -> Column:
    steps = {each: np.diff(block.values[:, each.position]) for each in rising}
    even = [x for x in rising if len(steps[x]) and np.ptp(steps[x]) < 0.5 * steps[x].mean()]
    if rising[0].position == 0:
        # A first column of 0, 1, 2 may be an index, and an uneven one may be a signal.
        rivals = [each for each in even if each.position]
        if counts_rows(block.values[:, 0]):
            rivals = [each for each in rising[1:] if each.position == 1 or each in even]
        elif rising[0] in even:
            rivals = []
        if not rivals or (counts_rows(block.values[:, 0]) and block.values.shape[1] == 2):
            return rising[0]
        raise _either([rising[0], *rivals])
    # A first column that never falls may be a coarse time, and the even one a ramp.
    first = block.values[:, 0]
    if len(even) == 1 and ((first[1:] < first[:-1]).any() or first[0] == first[-1]):
        return even[0]
    raise Unclear("has no header, and its first column does not rise steadily. Give --time COLUMN.")


def _either(choices: Sequence[Column]) -> Unclear:
    listed = " or ".join(map(str, choices[:4]))
    return Unclear(f"may have its time in {listed}. Choose with --time COLUMN.")
