"""Notices a controller that drives the rig away from its target."""

import math
from collections.abc import Sequence

from looprig_models.runtime import ControllerFault
from looprig_protocol.rig import Rig

DEFAULT_SHARE_OF_SPAN = 0.25


class Envelope:
    """An error is excused as far as the target moved, and only until it has once been smaller."""

    def __init__(self, rig: Rig) -> None:
        self._sensors = rig.tracked
        self._channels = [
            (channel, index, sensor.envelope or DEFAULT_SHARE_OF_SPAN * sensor.span)
            for channel, (index, sensor) in enumerate(
                zip(rig.tracked_indices, rig.tracked, strict=True)
            )
        ]
        self._drivers = [
            [
                (index, actuator.fallback.direction, *actuator.bounds)
                for index, actuator in enumerate(rig.actuators)
                if actuator.fallback and actuator.fallback.sensor == sensor.name
            ]
            for sensor in rig.tracked
        ]
        self._excused = [math.inf] * len(rig.tracked)
        self._last_target: Sequence[float] = [0.0] * len(rig.tracked)

    def restart(self) -> None:
        self._excused = [math.inf] * len(self._excused)

    def check(self, y: Sequence[float], target: Sequence[float], command: Sequence[float]) -> None:
        for channel, index, width in self._channels:
            error = target[channel] - y[index]
            excused = self._excused[channel] + abs(target[channel] - self._last_target[channel])
            if abs(error) <= excused or self._doing_its_best(channel, error, command):
                excused = abs(error)
            elif abs(error) > excused + width:
                sensor = self._sensors[channel]
                raise ControllerFault(
                    f"The controller let {sensor.name!r} run to {y[index]:.4g} with its target at "
                    f"{target[channel]:.4g}, outside its envelope of {width:.4g}. It may be "
                    "unstable, or a sensor or motor may be wired backwards."
                )
            self._excused[channel] = excused
        self._last_target = target

    def _doing_its_best(self, channel: int, error: float, command: Sequence[float]) -> bool:
        for index, direction, low, high in self._drivers[channel]:
            if command[index] == (high if error * direction > 0 else low):
                return True
        return False
