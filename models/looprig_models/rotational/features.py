"""The shapes of force that the controller learns beyond its nominal model."""

from typing import Any

import numpy as np

from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.scales import Scales
from looprig_models.runtime.arrays import Floats

# How large each kind is expected to be, as a share of the inertia or of the actuator's reach.
VARYING_INERTIA = 0.1
VISCOUS, VARYING_VISCOUS, DRY, GRAVITY = 0.2, 0.2, 0.03, 0.1
SPRING = 0.3
LAG = 0.05
"""The actuator's, in units of 1 / bandwidth."""
DRY_SPEEDS = (0.001, 0.003, 0.01, 0.03, 0.1)
"""Shares of the top speed over which dry friction turns round."""
STRAIGHT = 1e-4
"""tanh is a straight line over a motion scaled by this."""
FLAT = 20.0
"""tanh of this is 1."""


class Features:
    """Each is tanh(a) cos(b), with a and b affine in the path, so all cost four nodes.

    They are of the path and not of the sensors. Noise then cannot bias what is learned, and at
    standstill there is nothing to drift on.
    """

    def __init__(self, mechanism: Mechanism, scales: Scales) -> None:
        axes, reach = len(scales.reach), scales.reach[:, None]
        *motion, one = np.eye(4 * axes + 1)
        position, speed, acceleration, jerk = np.reshape(motion, (4, axes, -1))
        angles = list(position * 2 * np.pi / mechanism.turn[:, None])
        headings = list(np.cumsum(angles, axis=0))[1:]  # Gravity on a chain of links follows these.
        speed = speed / mechanism.top_speed[:, None]
        acceleration, jerk = acceleration / reach, jerk / (reach * scales.bandwidth)
        steady = 0 * one

        def waves(phases: list[Floats]) -> list[Floats]:
            return [phase - shift * one for phase in phases for shift in (0, np.pi / 2)]

        def straight(size: float, value: Floats, phase: Floats) -> tuple[float, Floats, Floats]:
            return size / STRAIGHT, STRAIGHT * value, phase

        rows = [straight(1.0, each, steady) for each in acceleration]
        rows += [(GRAVITY, FLAT * one, wave) for wave in waves(angles + headings)]
        for axis in range(axes):
            rows += [straight(LAG, jerk[axis], steady), straight(VISCOUS, speed[axis], steady)]
            rows += [(DRY, speed[axis] / width, steady) for width in DRY_SPEEDS]
            rows += [(GRAVITY / 2, FLAT * one, wave) for wave in waves([2 * angles[axis]])]
            own = [angles[axis]]
            low, high, _, periodic = mechanism.grid.axes[mechanism.controlled[axis]]
            if not periodic:
                stretch = (2 * position[axis] - (low + high) * one) / (high - low)
                rows += [straight(SPRING, stretch, steady)]
                own += [2 * angles[axis]]
            rows += [straight(VARYING_VISCOUS, speed[axis], wave) for wave in waves(own)]
            near = waves(angles[axis : axis + 2])
            rows += [straight(VARYING_INERTIA, acceleration[axis], wave) for wave in near]
        self._sizes, self._slopes, self._phases = map(np.array, zip(*rows, strict=True))
        self.nominal = np.eye(len(rows), axes)
        """The weights that ask for the path's own acceleration."""

    def arguments(self, path: Floats) -> dict[str, Floats]:
        """`path` has the jerk as a fourth row."""
        motion = np.append(path, 1.0)
        return {"slopes": self._slopes @ motion, "phases": self._phases @ motion}

    def values(self, slopes: Any, phases: Any) -> Any:
        return self._sizes * np.tanh(slopes) * np.cos(phases)
