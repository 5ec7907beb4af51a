"""A DC motor. The defaults are Quanser's QUBE-Servo 2 with its disc."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from looprig_models.plants.plant import Plant


@dataclass
class Motor(Plant):
    """Volts in; the speed in rad/s or the angle in rad out.

    Friction is given as the voltage that overcomes it: `friction_v` while turning, and
    `stiction_v` from rest. The driver gives nothing within `dead_zone_v` of zero, and no more
    than `saturation_v`. The angle is read behind `backlash_rad` of play.
    """

    measures: Literal["speed", "position"] = "speed"
    speed_per_volt: float = 23.8
    time_constant_s: float = 0.0998
    friction_v: float = 0.0
    stiction_v: float = 0.0
    dead_zone_v: float = 0.0
    saturation_v: float = math.inf
    backlash_rad: float = 0.0

    step_s = 0.002

    def __post_init__(self) -> None:
        if self.measures not in ("speed", "position"):
            raise ValueError('`measures` must be "speed" or "position"')
        if self.time_constant_s <= 0:
            raise ValueError("`time_constant_s` must be above 0")
        self._speed = self._angle = self._output_angle = 0.0

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        volts = math.copysign(min(max(abs(u[0]) - self.dead_zone_v, 0.0), self.saturation_v), u[0])
        breakaway_v = max(self.stiction_v, self.friction_v)
        while duration_s > 0 and (self._speed or abs(volts) > breakaway_v):
            friction = math.copysign(self.friction_v, self._speed or volts)
            duration_s -= self._turn(self.speed_per_volt * (volts - friction), duration_s)

    def _turn(self, final_speed: float, duration_s: float) -> float:
        """The exact motion until the time is up or the motor stops. Returns the time taken."""
        start, lag_s = self._speed, self.time_constant_s
        stop_s = lag_s * math.log1p(-start / final_speed) if start * final_speed < 0 else math.inf
        taken_s = min(duration_s, stop_s)
        gained = (start - final_speed) * math.expm1(-taken_s / lag_s)
        self._speed = 0.0 if stop_s <= duration_s else start + gained
        self._angle += final_speed * taken_s - lag_s * gained
        play = self.backlash_rad / 2
        self._output_angle = min(max(self._output_angle, self._angle - play), self._angle + play)
        return taken_s

    def outputs(self) -> Sequence[float]:
        return (self._speed if self.measures == "speed" else self._output_angle,)


PLANT = Motor
