"""A sensor's `thermistor` table, and the divider that it describes."""

import bisect
import itertools
import math
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta

from looprig_protocol.rig.table import Positive, Table

ZERO_CELSIUS_K = 273.15
COLDEST_CELSIUS = -100
Celsius = Annotated[float, Meta(ge=COLDEST_CELSIUS, le=2000)]


class Thermistor(Table, frozen=True, kw_only=True):
    """An NTC thermistor and a fixed resistor, in series across the converter's reference."""

    series_ohms: Positive
    """The fixed resistor."""
    wired_to: Literal["ground", "reference"] = "ground"
    """The thermistor's other end."""
    ohms: Positive | None = None
    """Its resistance at `at_celsius`."""
    at_celsius: Celsius = 25.0
    """The temperature at which it has `ohms`."""
    beta: Annotated[float, Meta(ge=100, le=20_000)] | None = None
    """Its B value, in kelvin."""
    table: Annotated[list[tuple[Celsius, Positive]], Meta(min_length=2)] | None = None
    """Pairs of [degrees Celsius, ohms] from its data sheet, in place of `ohms` and `beta`."""

    def __post_init__(self) -> None:
        if [bool(self.ohms), bool(self.beta)] != [not self.table] * 2:
            raise ValueError("give either `ohms` and `beta`, or a `table`")
        for (colder, more), (warmer, fewer) in itertools.pairwise(sorted(self.table or [])):
            if colder == warmer or fewer >= more:
                raise ValueError(
                    f"the `table` has {more:g} ohms at {colder:g} C and {fewer:g} at {warmer:g} C: "
                    "write [degrees Celsius, ohms], with fewer ohms where it is warmer"
                )

    def share_at(self, celsius: float) -> float:
        """The pin's voltage, as a share of the reference."""
        coldness, log_ohms = self._line
        ohms = math.exp(min(_interpolate(1 / (celsius + ZERO_CELSIUS_K), coldness, log_ohms), 99))
        share = ohms / (ohms + self.series_ohms)
        return share if self.wired_to == "ground" else 1 - share

    def celsius_at(self, share: float) -> float:
        """`share` must lie between 0 and 1."""
        coldness, log_ohms = self._line
        odds = math.log(share / (1 - share)) * (1 if self.wired_to == "ground" else -1)
        found = _interpolate(odds + math.log(self.series_ohms), log_ohms, coldness)
        return 1 / found - ZERO_CELSIUS_K if found > 0 else math.inf

    @cached_property
    def _line(self) -> tuple[list[float], list[float]]:
        """1/T and ln R. The Beta equation is a straight line in them; a table, nearly so."""
        if self.table:
            rows = sorted(self.table, reverse=True)
            return [1 / (c + ZERO_CELSIUS_K) for c, _ in rows], [math.log(r) for _, r in rows]
        assert self.ohms and self.beta
        coldness, log_ohms = 1 / (self.at_celsius + ZERO_CELSIUS_K), math.log(self.ohms)
        return [coldness, coldness + 1 / self.beta], [log_ohms, log_ohms + 1]


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    """Continues the first and the last segment."""
    right = bisect.bisect(xs, x, 1, len(xs) - 1)
    slope = (ys[right] - ys[right - 1]) / (xs[right] - xs[right - 1])
    return ys[right] + slope * (x - xs[right])
