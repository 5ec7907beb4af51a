"""Smooth moves of the reference: lead-ins, set-point changes and stops."""

import math
from collections.abc import Iterator, Sequence

from looprig_protocol.minimum_jerk import PEAK_SPEED, minimum_jerk
from looprig_protocol.rig import Rig

# Peaks of the unit quintics: acceleration from rest to rest, and when it starts at unit speed
# and returns to where it was.
PEAK_ACCELERATION = 5.77
PEAK_BRAKING = 3.94


class Motion:
    """Each sensor keeps to its `max_rate`, and to the acceleration of a full-span move at it."""

    def __init__(self, rig: Rig) -> None:
        self._spans = [sensor.span for sensor in rig.tracked]
        self._speeds = [rig.max_rate(sensor) * rig.period_s for sensor in rig.tracked]
        self._bounds = [sensor.bounds for sensor in rig.tracked]

    def ticks(self, start: Sequence[float], velocity: Sequence[float], end: Sequence[float]) -> int:
        longest = 0.0
        for span, speed, first, moving, last in zip(
            self._spans, self._speeds, start, velocity, end, strict=True
        ):
            full_span_ticks = PEAK_SPEED * span / speed
            share = abs(last - first) / span
            acceleration = PEAK_ACCELERATION * span / full_span_ticks**2
            braking_ticks = PEAK_BRAKING * min(abs(moving), speed) / acceleration
            longest = max(longest, full_span_ticks * max(share, math.sqrt(share)), braking_ticks)
        return round(longest)

    def path(
        self, start: Sequence[float], velocity: Sequence[float], end: Sequence[float]
    ) -> Iterator[list[float]]:
        """The position at each tick. Velocities are in units a tick, and it ends at rest."""
        ticks = self.ticks(start, velocity, end)
        channels = [
            (first, last - first, ticks * min(max(moving, -speed), speed), *bounds)
            for first, last, moving, speed, bounds in zip(
                start, end, velocity, self._speeds, self._bounds, strict=True
            )
        ]
        for tick in range(1, ticks + 1):
            s = tick / ticks
            travel, coast = minimum_jerk(s), s * (1 - s) ** 3 * (1 + 3 * s)
            yield [
                min(max(first + distance * travel + momentum * coast, low), high)
                for first, distance, momentum, low, high in channels
            ]

    def resting_point(self, start: Sequence[float], velocity: Sequence[float]) -> list[float]:
        """Where a smooth stop ends, without turning back."""
        ticks = self.ticks(start, velocity, start)
        return [
            min(max(first + min(max(moving, -speed), speed) * ticks / 2, low), high)
            for first, moving, speed, (low, high) in zip(
                start, velocity, self._speeds, self._bounds, strict=True
            )
        ]
