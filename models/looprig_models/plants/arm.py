"""A chain of links in a vertical plane, with a camera that watches its hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from looprig_models.plants.plant import OdePlant
from looprig_protocol.errors import InputError

# Above the half step of a 16-bit duty, which is as near to zero as a board may get.
IDLE_TORQUE = 1e-3
BRAKE_DELAY_S = 0.05


@dataclass
class Arm(OdePlant):
    """Joint torques in; the joint angles and then the hand's x and y out.

    Each angle is measured from the link before it, and the first from the horizontal. Inertias
    are about the links' middles. As on industrial arms, a brake holds the joints whenever the
    motors are idle. `payload` appears in the hand at `payload_at_s`, and the camera turns about
    the shoulder at `camera_turn_at_s`, both counted in the time that the brake has been off.
    """

    lengths: Sequence[float] = (0.4, 0.4)
    masses: Sequence[float] = (1.25, 0.8)
    inertias: Sequence[float] = (0.066, 0.043)
    friction: Sequence[float] = (0.08, 0.02)
    start: Sequence[float] = (0.5, 1.4)
    gravity: float = 9.81
    payload: float = 0.0
    payload_at_s: float = 0.0
    camera_turn_deg: float = 0.0
    camera_turn_at_s: float = 0.0

    def __post_init__(self) -> None:
        self._links = links = len(self.lengths)
        lists = (self.masses, self.inertias, self.friction, self.start)
        if not links or any(len(each) != links for each in lists):
            raise InputError(
                "Give the arm's `lengths`, `masses`, `inertias`, `friction` and `start` one value "
                "for each link."
            )
        if min(*self.lengths, *self.masses) <= 0 or min(*self.inertias, self.payload) < 0:
            raise InputError("The arm's lengths, masses, inertias and payload must be positive.")
        self.state = [*map(float, self.start)] + [0.0] * links
        self._working_s, self._idle_s = 0.0, math.inf
        self._carried = math.nan
        self._make_changes()

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        self._idle_s = self._idle_s + duration_s if max(map(abs, u)) < IDLE_TORQUE else 0.0
        if self._idle_s > BRAKE_DELAY_S:
            self.state[self._links :] = [0.0] * self._links
        else:
            super().advance(u, duration_s)
            self._working_s += duration_s
        self._make_changes()

    def outputs(self) -> Sequence[float]:
        angles = self.state[: self._links]
        return [*angles, *self.hand(angles)]

    def hand(self, angles: Sequence[float]) -> tuple[float, float]:
        """Where the camera, as it stands now, sees the hand at these joint angles."""
        heading, x, y = self._turn, 0.0, 0.0
        for length, angle in zip(self.lengths, angles, strict=True):
            heading += angle
            x += length * math.cos(heading)
            y += length * math.sin(heading)
        return x, y

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        """Lagrange's equations in the links' headings, where each pair couples by one constant."""
        links = self._links
        if links == 2:
            return self._two_links(state, u)
        speeds = state[links:]
        headings = np.array([*accumulate(state[:links])])
        rates = np.array([*accumulate(speeds)])
        torques = [u[joint] - self.friction[joint] * speeds[joint] for joint in range(links)]
        between = headings[:, None] - headings
        net = np.subtract(torques, [*torques[1:], 0.0]) - np.cos(headings) * self._weights
        net -= (self._coupling * np.sin(between)) @ (rates * rates)
        turning = np.linalg.solve(self._coupling * np.cos(between), net).tolist()
        return [*speeds, *(a - b for a, b in zip(turning, [0.0, *turning], strict=False))]

    def _two_links(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        """The same in plain floats, which is twenty times as fast."""
        shoulder, elbow, shoulder_speed, elbow_speed = state
        upper, shared, _, fore = self._flat_coupling
        along, across = shared * math.cos(elbow), shared * math.sin(elbow)
        fore_rate = shoulder_speed + elbow_speed
        elbow_torque = u[1] - self.friction[1] * elbow_speed
        first = u[0] - self.friction[0] * shoulder_speed - elbow_torque
        first += across * fore_rate * fore_rate - self._weights[0] * math.cos(shoulder)
        second = elbow_torque - across * shoulder_speed * shoulder_speed
        second -= self._weights[1] * math.cos(shoulder + elbow)
        determinant = upper * fore - along * along
        upper_turning = (fore * first - along * second) / determinant
        fore_turning = (upper * second - along * first) / determinant
        return shoulder_speed, elbow_speed, upper_turning, fore_turning - upper_turning

    def _make_changes(self) -> None:
        turned = self._working_s >= self.camera_turn_at_s
        self._turn = math.radians(self.camera_turn_deg) if turned else 0.0
        carried = self.payload if self._working_s >= self.payload_at_s else 0.0
        if carried != self._carried:
            self._carried = carried
            # Row i: how far each link carries mass i. The last mass is the payload.
            shares = np.tri(self._links + 1, self._links) - np.eye(self._links + 1, self._links) / 2
            levers, masses = shares * self.lengths, np.array([*self.masses, carried])
            self._coupling = levers.T * masses @ levers + np.diag(self.inertias)
            self._flat_coupling = self._coupling.ravel().tolist()
            self._weights = (self.gravity * masses @ levers).tolist()


PLANT = Arm
