"""The set-points with which the board's fallback follows a target."""

from collections.abc import Sequence

from looprig_protocol.rig import Rig
from looprig_protocol.serial.scaling import Clock, value_scale, wrap_int32

# The board's counts wrap, so a set-point much further away would lie on the wrong side.
FURTHEST_COUNTS = 2**29


class FallbackSetpoints:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._counts = [0] * len(rig.actuators)
        self._loops = [
            (
                index,
                loop,
                value_scale(rig.sensors[rig.sensor_names.index(loop.sensor)], Clock.of(rig)),
            )
            for index, actuator in enumerate(rig.actuators)
            if (loop := actuator.fallback)
        ]
        self._following = [
            (
                index,
                rig.tracked_names.index(loop.sensor),
                rig.sensor_names.index(loop.sensor),
                scale,
            )
            for index, loop, scale in self._loops
            if loop.sensor in rig.tracked_names
        ]

    def hold_untracked_at(self, y: Sequence[float]) -> None:
        for index, loop, scale in self._loops:
            present = y[self._rig.sensor_names.index(loop.sensor)]
            wanted = present if loop.setpoint is None else loop.setpoint
            self._counts[index] = wrap_int32(scale.to_counts(wanted))

    def for_target(self, target: Sequence[float], y: Sequence[float]) -> list[int]:
        for index, channel, sensor, scale in self._following:
            reach = FURTHEST_COUNTS * abs(scale.gain)
            wanted = min(max(target[channel], y[sensor] - reach), y[sensor] + reach)
            self._counts[index] = wrap_int32(scale.to_counts(wanted))
        return self._counts
