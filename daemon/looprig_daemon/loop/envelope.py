"""Notices a controller that drives the rig away from its target."""

import math
from collections.abc import Sequence

from looprig_models.runtime import ControllerFault
from looprig_protocol.rig import Rig, Sensor

DEFAULT_SHARE_OF_SPAN = 0.25
# Towards a limit the envelope narrows, to leave the fallback some room; but not into the noise.
SHARE_OF_WAY_TO_LIMIT = 0.6
NARROWEST_SHARE_OF_SPAN = 0.02
# In `max_rate`s. No controller moves a rig so fast; the sensor jumped, as a knocked camera does.
IMPOSSIBLE_SPEED = 50


class Envelope:
    """One tracked sensor's. An error is excused as far as the target moved, until it has shrunk."""

    def __init__(self, rig: Rig, sensor: Sensor) -> None:
        self._sensor = sensor
        self._index = rig.sensors.index(sensor)
        self._channel = rig.tracked.index(sensor)
        self._width = sensor.envelope or DEFAULT_SHARE_OF_SPAN * sensor.span
        self._narrowest = min(self._width, NARROWEST_SHARE_OF_SPAN * sensor.span)
        fastest = IMPOSSIBLE_SPEED * rig.max_rate(sensor) * rig.period_s
        self._impossible_move = max(fastest, self._width / 4)
        self._drivers = [
            (index, actuator.fallback.direction, *actuator.bounds)
            for index, actuator in enumerate(rig.actuators)
            if actuator.fallback and actuator.fallback.sensor == sensor.name
        ]
        self.restart()

    def restart(self) -> None:
        self._excused = math.inf
        self._target = self._value = 0.0
        # A swing is the time for which the error keeps one sign.
        self._swing_peak, self._swing_travel = 0.0, math.inf
        self._oscillating = False

    def check(self, y: Sequence[float], targets: Sequence[float], command: Sequence[float]) -> None:
        target = targets[self._channel]
        error, moved = target - y[self._index], abs(target - self._target)
        jump, self._value = abs(y[self._index] - self._value), y[self._index]
        size, excused = abs(error), self._excused + moved + jump * (jump > self._impossible_move)
        if error * self._swing_peak < 0:
            self._oscillating = abs(self._swing_peak) > max(self._width / 4, 2 * self._swing_travel)
            self._swing_peak = self._swing_travel = 0.0
        if size > abs(self._swing_peak):
            self._swing_peak = error
        self._swing_travel += moved
        self._target = target
        self._excused = min(size, excused)
        if size - excused > self._narrowest:
            self._judge(error, command)

    def _judge(self, error: float, command: Sequence[float]) -> None:
        # A loop with too much gain also saturates towards the target, on every swing.
        if not self._oscillating and any(
            command[index] == (high if error * direction > 0 else low)
            for index, direction, low, high in self._drivers
        ):
            self._excused = abs(error)
            return
        sensor = self._sensor
        room = abs(sensor.limits[error < 0] - self._target) if sensor.limits else math.inf
        near_limit = abs(error) > SHARE_OF_WAY_TO_LIMIT * room and math.isfinite(self._width)
        if near_limit or abs(error) > self._excused + self._width:
            raise ControllerFault(
                f"The controller let {sensor.name!r} run to {self._target - error:.4g} with its "
                f"target at {self._target:.4g}, which is outside its envelope. It may be "
                "unstable, or a sensor or motor may be wired backwards."
            )
