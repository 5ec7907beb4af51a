"""The [[actuator]] tables."""

from functools import cached_property
from typing import Annotated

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


class Fallback(Table, frozen=True, kw_only=True):
    """The PID that the board runs for this actuator when no controller does."""

    sensor: ChannelName
    """The on-board sensor that it holds."""
    kp: Number = 0.0
    """Actuator units per sensor unit."""
    ki: Number = 0.0
    """Actuator units per sensor unit and second."""
    kd: Number = 0.0
    """Actuator units per sensor unit a second. It acts on the measurement."""
    derivative_filter_s: Positive | None = None
    """The derivative's low-pass. Default: a tenth of kd / kp."""
    setpoint: Number | None = None
    """What it steers to when it takes over. Default: the sensor's value at that moment."""
    runaway: PositiveOrInfinite | None = None
    """How far the sensor may run the wrong way before that can trip. Default: a tenth of span."""

    def __post_init__(self) -> None:
        gains = (self.kp, self.ki, self.kd)
        if not any(gains):
            raise ValueError("all gains are zero: give `kp` and `ki`, or leave `fallback` out")
        if min(gains) < 0 < max(gains):
            raise ValueError("`kp`, `ki` and `kd` differ in sign: give them all the same one")

    @property
    def direction(self) -> int:
        """1 where more of the actuator raises the sensor, else -1."""
        return 1 if self.kp + self.ki + self.kd > 0 else -1

    @property
    def filter_time_s(self) -> float:
        usual = self.kd / self.kp / 10 if self.kp else 0.0
        return self.derivative_filter_s or max(usual, 0.001)


class Actuator(Table, frozen=True, kw_only=True):
    """One output of the board."""

    name: ChannelName
    """Its name in commands, logs and recordings."""
    range: Interval
    """Engineering units at 0 % and 100 % duty; for an H-bridge, at full reverse and forward."""
    unit: str = ""
    """Shown beside its values."""
    safe: Number | None = None
    """Its value when the rig is not armed. Default: the allowed value nearest to 0."""
    limits: Interval | None = None
    """The board never drives it outside these, which caps the duty. Default: `range`."""
    pin: Pin | None = None
    """The PWM pin; with `window_s`, any pin."""
    pwm_hz: Annotated[float, Meta(ge=1, le=100_000)] | None = None
    """The PWM frequency. Default: 4 kHz, or 20 kHz for an H-bridge, where the pin can."""
    invert: bool = False
    """The driver is on while the PWM pin is low. It needs a pull-up, not a pull-down."""
    direction_pins: Annotated[list[Pin], Meta(min_length=1, max_length=2)] | None = None
    """For an H-bridge with one PWM input. The first is high forwards, a second in reverse."""
    reverse_pin: Pin | None = None
    """For an H-bridge with two PWM inputs: `pin` drives forwards, and this one in reverse."""
    enable_pin: Pin | None = None
    """High while the rig is armed. While it is low, the driver must give 0."""
    window_s: Annotated[float, Meta(ge=0.02, le=60)] | None = None
    """For a solid-state relay: no PWM, but on once in each window, for its share of it."""
    unpowered_is_harmless: bool = False
    """Acknowledges that an undriven pin gives another value than `safe`."""
    fallback: Fallback | None = None
    """Without it the actuator goes to `safe` whenever no controller drives it."""

    def __post_init__(self) -> None:
        check_channel_name(self.name)
        check_interval("limits", self.limits)
        if self.range[0] == self.range[1]:
            raise ValueError("`range` needs two different values: those at 0 % and 100 % duty")
        low, high = self.bounds
        if low < min(self.range) or high > max(self.range):
            raise ValueError(f"`limits` must lie within `range`, {list(self.range)}")
        if not low <= self.safe_value <= high:
            raise ValueError(f"`safe` is {self.safe}: give a value from {low} to {high}")
        self._check_driver()

    def _check_driver(self) -> None:
        if self.direction_pins and self.reverse_pin is not None:
            raise ValueError("an H-bridge has `direction_pins` or a `reverse_pin`: remove one")
        if self.window_s and (self.is_bridge or self.pwm_hz):
            raise ValueError("`window_s` switches one pin: remove `pwm_hz` and the H-bridge's pins")
        if self.is_bridge and self.range[0] != -self.range[1]:
            raise ValueError(
                "an H-bridge is off in the middle of its `range`: write it like [-12.0, 12.0], "
                "and narrow it with `limits`"
            )
        if self.enable_pin is not None and self.safe_value != self.unpowered_value:
            raise ValueError(
                f"`enable_pin` turns the driver off when the rig is not armed, which gives "
                f"{self.unpowered_value:g}: make that `safe`"
            )

    @property
    def is_bridge(self) -> bool:
        return bool(self.direction_pins) or self.reverse_pin is not None

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest value that it may be given."""
        return self.limits or (min(self.range), max(self.range))

    @property
    def span(self) -> float:
        return self.bounds[1] - self.bounds[0]

    @property
    def safe_value(self) -> float:
        low, high = self.bounds
        return min(max(0.0, low), high) if self.safe is None else self.safe

    @property
    def unpowered_value(self) -> float:
        """What the rig gets while the board's pins are undriven."""
        if self.is_bridge or (
            self.enable_pin is not None and min(self.range) < 0 < max(self.range)
        ):
            return 0.0
        return self.range[0]
