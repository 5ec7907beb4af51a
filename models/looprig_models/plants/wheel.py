"""The wheel with a sprung mass in one spoke, from the abstract-rotations paper (eq. 11)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from looprig_models.plants.plant import OdePlant

GRAVITY = 9.81
COULOMB_SPEED = 0.05


@dataclass
class Wheel(OdePlant):
    """Torque in; the angle and the mass's radius out. The defaults are the paper's Table 1."""

    inertia: float = 100.0
    mass: float = 1.5
    stiffness: float = 1000.0
    spoke_length: float = 1.0
    damping: float = 10.0
    coulomb_friction: float = 0.0
    viscous_friction: float = 0.0

    def __post_init__(self) -> None:
        resting_radius = self.spoke_length / 2 - self.mass * GRAVITY / self.stiffness
        self.state = [0.0, resting_radius, 0.0, 0.0]

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        angle, radius, speed, radial_speed = state
        mass = self.mass
        friction = self.coulomb_friction * math.tanh(speed / COULOMB_SPEED)
        torque = u[0] - friction - self.viscous_friction * speed
        torque += mass * radius * (GRAVITY * math.sin(angle) - 2 * speed * radial_speed)
        force = mass * (radius * speed * speed - GRAVITY * math.cos(angle))
        force -= self.stiffness * (radius - self.spoke_length / 2) + self.damping * radial_speed
        return speed, radial_speed, torque / (self.inertia + mass * radius * radius), force / mass

    def effort(
        self, position: Sequence[float], speed: Sequence[float], acceleration: Sequence[float]
    ) -> float:
        """The torque for this acceleration of the angle (eq. 12)."""
        free = self.derivative([*position, *speed], [0.0])[2]
        return (self.inertia + self.mass * position[1] ** 2) * (acceleration[0] - free)

    def outputs(self) -> Sequence[float]:
        return self.state[:2]


PLANT = Wheel
