"""What a plant must offer. Values are in engineering units, in the rig file's order."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Plant(ABC):
    """Plain floats, not arrays: for a handful of states they are several times as fast."""

    step_s: float = 0.001
    """The longest time over which the board's fallback may see it as one step."""

    @abstractmethod
    def advance(self, u: Sequence[float], duration_s: float) -> None:
        """Lets time pass with the actuators held at `u`."""

    @abstractmethod
    def outputs(self) -> Sequence[float]:
        """Each sensor's true value."""

    def on_tick(self) -> None:  # noqa: B027
        """The board has taken a sample. Only parts that run on its clock care."""


class OdePlant(Plant):
    """A differential equation, integrated by fourth-order Runge-Kutta in steps of `step_s`."""

    state: list[float]

    @abstractmethod
    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        """The state's rate of change."""

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        steps = math.ceil(duration_s / self.step_s - 1e-9) or 1
        whole = duration_s / steps
        half, sixth = whole / 2, whole / 6
        state, derivative = self.state, self.derivative
        for _ in range(steps):
            k1 = derivative(state, u)
            k2 = derivative([x + half * k for x, k in zip(state, k1, strict=True)], u)
            k3 = derivative([x + half * k for x, k in zip(state, k2, strict=False)], u)
            k4 = derivative([x + whole * k for x, k in zip(state, k3, strict=False)], u)
            state = [
                x + sixth * (a + 2 * (b + c) + d)
                for x, a, b, c, d in zip(state, k1, k2, k3, k4, strict=False)
            ]
        self.state = state
