"""The [[sensor]] tables."""

import math
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta

from looprig_protocol.rig.table import (
    ChannelName,
    Interval,
    Number,
    Pin,
    Positive,
    PositiveOrInfinite,
    Table,
    check_channel_name,
    check_interval,
)
from looprig_protocol.rig.thermistor import COLDEST_CELSIUS, Thermistor


class Encoder(Table, frozen=True, kw_only=True):
    """A quadrature encoder."""

    pins: tuple[Pin, Pin] | None = None
    """Its A and B pins."""
    counts_per_turn: Positive
    """Edges in one turn of the encoder's shaft: four times its lines."""
    gear_ratio: Positive = 1.0
    """Turns of the encoder for one turn of the output."""
    units_per_turn: Number = 2 * math.pi
    """Engineering units in one turn of the output. A negative value reverses it."""
    measures: Literal["position", "speed"] = "position"
    """Speed is in units a second."""
    zero_at: Number = 0.0
    """The position where the board starts, and where `looprig zero` is run."""

    def __post_init__(self) -> None:
        if not self.units_per_turn:
            raise ValueError("`units_per_turn` cannot be 0")

    @property
    def units_per_count(self) -> float:
        return self.units_per_turn / (self.counts_per_turn * self.gear_ratio)


class Outside(Table, frozen=True, kw_only=True):
    """A sensor that another program reports, such as a camera."""

    stale_after_s: Positive = 0.25
    """With no new value for this long, the fallback takes over."""


class Response(Table, frozen=True, kw_only=True):
    """Declares that the sensor is dead if it ignores its actuator."""

    actuator: ChannelName
    """The actuator that moves it."""
    time_s: Positive
    """The longest that it may take to react when the actuator changes by 30 % of its span."""
    change: Positive
    """The least movement that counts as a reaction. Choose it above the noise."""


class Sensor(Table, frozen=True, kw_only=True):
    """One measured value."""

    name: ChannelName
    """Its name in commands, logs and recordings."""
    range: Interval | None = None
    """Engineering units at the two ends of the converter. For other kinds, the travel to cover."""
    unit: str = ""
    """Shown beside its values."""
    tracked: bool = True
    """Whether it has a reference to follow."""
    limits: Interval | None = None
    """Outside these the armed board latches a fault, and no reference may go there."""
    pin: Pin | None = None
    """The analogue pin."""
    oversample: Annotated[int, Meta(ge=1, le=256)] = 1
    """A sample is the mean of its last conversions, 1 ms apart: this many, or all of its tick."""
    thermistor: Thermistor | None = None
    """The board turns the pin's reading into degrees Celsius, within `range`."""
    encoder: Encoder | None = None
    """Read it from an encoder."""
    outside: Outside | None = None
    """Take it from another program."""
    response: Response | None = None
    """Watch it for silence."""
    max_rate: Positive | None = None
    """Units a second for lead-ins, set-point changes and stops. Default: from the rig's pace."""
    envelope: PositiveOrInfinite | None = None
    """How far a controller may let the error grow. Default: a quarter of the span."""

    def __post_init__(self) -> None:
        check_channel_name(self.name)
        check_interval("limits", self.limits)
        if sum(source is not None for source in (self.pin, self.encoder, self.outside)) > 1:
            raise ValueError("give only one of `pin`, `encoder` and `outside`")
        if self.range is None and not self.is_position:
            raise ValueError("`range` is missing: add it as [lowest, highest]")
        if self.range is not None and self.range[0] == self.range[1]:
            raise ValueError("`range` needs two different values")
        if (self.encoder or self.outside) and (self.thermistor or self.oversample > 1):
            raise ValueError("`thermistor` and `oversample` are for an analogue pin: remove them")
        if self.thermistor and self.range:
            check_interval("range", self.range)
            if self.range[0] < COLDEST_CELSIUS:
                raise ValueError(f"a thermistor's `range` must start above {COLDEST_CELSIUS} C")

    @property
    def is_position(self) -> bool:
        return self.encoder is not None and self.encoder.measures == "position"

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Where a reference may go."""
        if self.limits:
            return self.limits
        if self.range and not self.encoder:
            return min(self.range), max(self.range)
        return -math.inf, math.inf

    @cached_property
    def travel(self) -> tuple[float, float]:
        """Where it usually moves; always finite. For a free shaft, one turn."""
        if interval := self.limits or self.range:
            return min(interval), max(interval)
        assert self.encoder
        half_turn = abs(self.encoder.units_per_turn) / 2
        return self.encoder.zero_at - half_turn, self.encoder.zero_at + half_turn

    @property
    def span(self) -> float:
        return self.travel[1] - self.travel[0]
