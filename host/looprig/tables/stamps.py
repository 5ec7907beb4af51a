"""Dates and times of day, as seconds from the first one's whole second."""

import contextlib
import functools
import math
import re
import warnings
from collections.abc import Sequence
from datetime import UTC

import numpy as np

from looprig_models.runtime.arrays import Floats

DAY_S = 86400
STAMP = re.compile(
    r"(?=.*\d)(?P<date>\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}|(?P<days>\d{1,6}) days?)?"
    r"[T, _]*(?:(?P<clock>\d{1,6}:\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)?)?"
)
ISO_START = re.compile(r"\d{4}-\d\d-")


class StampReader:
    """Reads one column, block after block. What is no stamp gives NaN.

    `last_field_s` tells 10:30 as minutes and seconds (1) from hours and minutes (60).
    """

    def __init__(self, *, day_first: bool, last_field_s: float) -> None:
        self._day_first, self._last_field_s = day_first, last_field_s
        self._origin_s: int | None = None
        self._last_s: float | None = None
        self._days = 0

    def seconds(self, cells: Sequence[str]) -> Floats:
        first = STAMP.fullmatch(cells[0].strip())
        if self._origin_s is None:
            self._origin_s = self._parse(cells[0])[0]
        if min(map(len, cells)) >= len("2024-01-31") and ISO_START.match(cells[0]):
            # numpy applies a time zone, and warns that it does not keep it.
            with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
                elapsed = np.array(cells, "datetime64[us]") - np.datetime64(self._origin_s, "s")
                return np.asarray(elapsed / np.timedelta64(1, "s"))
        seconds = np.array(
            [whole - self._origin_s + part for whole, part in map(self._parse, cells)]
        )
        return seconds if first and first["date"] else self._past_midnights(seconds)

    def _past_midnights(self, seconds: Floats) -> Floats:
        """A time of day starts again at midnight."""
        before = seconds[0] if self._last_s is None else self._last_s
        self._last_s = seconds[-1]
        steps = np.diff(seconds, prepend=before)
        days = self._days + np.cumsum(steps < -0.75 * DAY_S)
        self._days = int(days[-1])
        return np.asarray(seconds + DAY_S * days)

    def _parse(self, cell: str) -> tuple[int, float]:
        """Whole seconds and the fraction, apart, so that no digit is lost."""
        stamp = STAMP.fullmatch(cell.strip())
        if not stamp:
            return 0, math.nan
        whole, fraction = 0, float((stamp["fraction"] or "0").replace(",", "."))
        if stamp["days"]:
            whole = DAY_S * int(stamp["days"])
        elif stamp["date"]:
            if (midnight := _midnight(stamp["date"], self._day_first)) is None:
                return 0, math.nan
            whole = midnight
        fields = [int(field) for field in (stamp["clock"] or "0:00:00").split(":")]
        if max(fields[1:]) > 60:
            return 0, math.nan
        if len(fields) == 2:
            has_hours = stamp["date"] or stamp["half"] or self._last_field_s == 60
            fields = [*fields, 0] if has_hours else [0, *fields]
        if stamp["half"]:
            fields[0] = fields[0] % 12 + 12 * (stamp["half"].lower() == "pm")
        if (zone := (stamp["zone"] or "Z").replace(":", ""))[0] in "+-":
            whole -= int(zone[:3]) * 3600 + int(zone[0] + (zone[3:] or "0")) * 60
        return whole + 3600 * fields[0] + 60 * fields[1] + fields[2], fraction


@functools.lru_cache(maxsize=64)
def _midnight(date: str, day_first: bool) -> int | None:
    from dateutil import parser  # type: ignore[import-untyped]

    day_first = not date[:4].isdigit() and (day_first or "." in date)
    try:
        day = parser.parse(date, dayfirst=day_first)
    except (ValueError, OverflowError):
        return None
    # dateutil swaps day and month if it must, which would mix the two orders in one column.
    lead = re.fullmatch(r"(\d\d?)\D\d+\D\d+", date)
    if lead and int(lead[1]) != (day.day if day_first else day.month):
        return None
    return int(day.replace(tzinfo=UTC).timestamp())
