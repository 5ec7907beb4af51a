"""A rig file read as an arm: its joints, its hand, and the settings with no blanks left."""

import math
from typing import Any

import msgspec
import numpy as np

from looprig_models.graph.functions import sum_of_squares
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import actuator_bounds
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig
from looprig_protocol.rig.adaptive import AdaptiveSettings

BEST = {
    "feedback": "resolved",
    "dynamics": "neurons",
    "jacobian": "random",
}
# The furthest step that the text finishes.
PAPER = BEST | {"feedback": "pd", "jacobian": "lengths"}
SLOWEST_RATE_HZ = 100
LONGEST_LAG_S = 0.05
PLANNING_HZ = 250
SPEED_FILTER_S = 0.002
RADIAN = {"rad": 1.0} | dict.fromkeys(["deg", "degree", "degrees", "°"], math.degrees(1))


class Design:
    """Joint angles are in radians throughout; the hand keeps its sensors' units."""

    def __init__(self, rig: Rig, paper: bool, choices: dict[str, Any]) -> None:
        given = rig.adaptive or AdaptiveSettings()
        defaults = PAPER if paper else BEST
        blanks = {key: value for key, value in defaults.items() if getattr(given, key) is None}
        self.rig, self.paper = rig, paper
        self.settings = msgspec.structs.replace(given, **blanks | choices)
        if rig.rate_hz < SLOWEST_RATE_HZ:
            raise InputError(
                f"An arm needs a fast loop. Set `rate_hz` to {SLOWEST_RATE_HZ} or more."
            )
        resolved = self.settings.feedback == "resolved"
        self._lag_s = (rig.delay_ticks + 1) * rig.period_s + SPEED_FILTER_S
        if resolved and self._lag_s > LONGEST_LAG_S:
            raise InputError(
                f"A torque would lag its joint by {self._lag_s:.3g} s, and the most is "
                f"{LONGEST_LAG_S} s. Lower `delay_ticks`, or raise `rate_hz`."
            )
        self.ticks = max(1, round(rig.rate_hz / PLANNING_HZ)) if resolved else 1
        self.period_s = self.ticks * rig.period_s
        """Between two steps of learning and planning."""
        self.speed_per_lead = 1 / (SPEED_FILTER_S + rig.period_s)
        """A joint's filtered speed for each radian that it leads its own low-pass."""

        names = self._find_joints()
        self.joints = len(names)
        self.joint_indices = [rig.sensor_names.index(name) for name in names]
        sensors = [rig.sensors[index] for index in self.joint_indices]
        self.radian = np.array([RADIAN.get(each.unit, each.span / math.tau) for each in sensors])
        """A radian in each joint sensor's units. In an unknown unit, its travel is one turn."""
        self.travel = np.transpose([sensor.travel for sensor in sensors]) / self.radian
        self.limits = np.transpose([sensor.bounds for sensor in sensors]) / self.radian
        self.reach = np.array([sensor.span / 2 for sensor in rig.tracked])
        """The hand's scale in each dimension."""
        self.tracks_joints = rig.tracked_names == names
        self.direction = np.array(
            [a.fallback.direction if a.fallback else 1 for a in rig.actuators]
        )
        """The sign of the torque that raises each joint's sensor."""

    def angles(self, y: Any) -> Any:
        return y[self.joint_indices] / self.radian

    def damping(self) -> Floats:
        """The text's K_v, for each radian a second, with the sign of the motor."""
        gains = [each.fallback.kd if each.fallback else 0.0 for each in self.rig.actuators]
        if self.settings.kv:
            gains = list(self.for_each_joint("kv") * self.direction)
        if not all(gains):
            raise InputError(
                "The joints' damping is unknown. Give each actuator's `fallback` a `kd`, or add "
                "`kv` to [adaptive]."
            )
        return np.asarray(gains * self.radian)

    def for_each_joint(self, key: str) -> Floats:
        values = getattr(self.settings, key) or []
        if len(values) != self.joints:
            raise InputError(
                f"Give `{key}` in [adaptive] {self.joints} values, one for each joint."
            )
        return np.array(values)

    def haste(self, tolerated_s: float) -> float:
        """The share left of a gain that suits a lag of up to `tolerated_s` from joint to torque."""
        return min(1.0, tolerated_s / self._lag_s)

    def smoothing(self, time_constant_s: float) -> float:
        """The share of the gap that a low-pass closes at each tick."""
        return self.period_s / (self.period_s + time_constant_s)

    def size_squared(self, movement: Any) -> Any:
        """Of a movement of the hand, as a share of its reach."""
        return sum_of_squares(movement / self.reach)

    def saturate(self, wanted: Any) -> tuple[Any, Any]:
        """The command, and 1 for each joint where it is the one wanted, else 0."""
        low, high = actuator_bounds(self.rig)
        command = np.clip(wanted, low, high)
        return command, (command == wanted).astype(float)

    def _find_joints(self) -> list[str]:
        rig = self.rig
        names = self.settings.joints or [a.fallback.sensor for a in rig.actuators if a.fallback]
        if not len(names) == len(set(names)) == len(rig.actuators):
            raise InputError(
                "Each actuator needs a joint sensor of its own. Name it in the actuator's "
                "`fallback`, or list them as `joints` in [adaptive]."
            )
        on_board = [sensor.name for sensor in rig.board_sensors]
        for name in names:
            if name not in on_board:
                raise InputError(
                    f"The joint {name!r} is no on-board sensor: {suggest(name, on_board)}"
                )
        if len(rig.tracked) > len(names):
            raise InputError(
                f"{len(names)} joints cannot follow {len(rig.tracked)} tracked sensors. Add "
                "`tracked = false` to those that need no reference, such as the joints' own."
            )
        return names
