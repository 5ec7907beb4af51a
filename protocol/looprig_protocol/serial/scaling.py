"""Between engineering units and the board's integers."""

import math
from typing import NamedTuple

from looprig_protocol.rig import Actuator, Rig, Sensor
from looprig_protocol.serial.messages import FULL_DUTY, SPEED_BITS, SensorKind

ANALOG_COUNTS = 2**16
PID_PERIOD_S = 0.001


class Scale(NamedTuple):
    """units = offset + gain * counts"""

    offset: float
    gain: float

    def to_units(self, counts: float) -> float:
        return self.offset + self.gain * counts

    def to_counts(self, units: float) -> int:
        return round((units - self.offset) / self.gain)


class Clock(NamedTuple):
    """The board's timer makes steps. Ticks and PID updates are whole numbers of them."""

    step_s: float
    steps_per_tick: int
    steps_per_pid: int

    @classmethod
    def of(cls, rig: Rig) -> "Clock":
        return cls.at(rig.rate_hz)

    @classmethod
    def at(cls, rate_hz: float) -> "Clock":
        steps_per_tick = math.ceil(round(1 / rate_hz / PID_PERIOD_S, 6))
        step_s = 1 / rate_hz / steps_per_tick
        return cls(step_s, steps_per_tick, max(1, round(PID_PERIOD_S / step_s)))

    def steps(self, seconds: float) -> int:
        return min(round(seconds / self.step_s), 2**32 - 2)


def sensor_kind(sensor: Sensor) -> SensorKind:
    if not sensor.encoder:
        return SensorKind.ANALOG
    return SensorKind.POSITION if sensor.is_position else SensorKind.SPEED


def duty_scale(actuator: Actuator) -> Scale:
    return Scale(actuator.range[0], (actuator.range[1] - actuator.range[0]) / FULL_DUTY)


def sample_scale(sensor: Sensor) -> Scale:
    """For the counts in a sample. A speed sensor sends its position, which loses no edge."""
    if sensor.encoder:
        return Scale(sensor.encoder.zero_at, sensor.encoder.units_per_count)
    assert sensor.range
    return Scale(sensor.range[0], (sensor.range[1] - sensor.range[0]) / ANALOG_COUNTS)


def value_scale(sensor: Sensor, clock: Clock) -> Scale:
    """For the value that the board compares with limits and set-points."""
    scale = sample_scale(sensor)
    if sensor_kind(sensor) is SensorKind.SPEED:
        return Scale(0.0, scale.gain / clock.step_s / 2**SPEED_BITS)
    return scale


def wrap_int32(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31
