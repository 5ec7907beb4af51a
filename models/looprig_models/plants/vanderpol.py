"""A van der Pol oscillator with a force on its mass."""

from collections.abc import Sequence
from dataclasses import dataclass

from looprig_models.plants.plant import OdePlant


@dataclass
class VanDerPol(OdePlant):
    """m x'' = force + excitation (1 - (x / width)^2) x' - stiffness x.

    Left alone it leaves the origin for a limit cycle of about twice `width`.
    """

    mass: float = 1.0
    stiffness: float = 4.0
    excitation: float = 2.0
    width: float = 1.0

    def __post_init__(self) -> None:
        self.state = [0.0, 0.0]

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        position, speed = state
        pumping = self.excitation * (1 - (position / self.width) ** 2) * speed
        return speed, (u[0] + pumping - self.stiffness * position) / self.mass

    def effort(
        self, position: Sequence[float], speed: Sequence[float], acceleration: Sequence[float]
    ) -> float:
        """The force for this acceleration."""
        return self.mass * (acceleration[0] - self.derivative([*position, *speed], [0.0])[1])

    def outputs(self) -> Sequence[float]:
        return self.state[:1]


PLANT = VanDerPol
