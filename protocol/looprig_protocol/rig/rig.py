"""The rig file's top level, and the checks that span its tables."""

import re
from functools import cached_property
from typing import Annotated

from msgspec import Meta, field

from looprig_protocol.errors import InputError, suggest
from looprig_protocol.paths import RIG_NAME_PATTERN
from looprig_protocol.rig.actuator import Actuator
from looprig_protocol.rig.adaptive import AdaptiveSettings
from looprig_protocol.rig.board import Board
from looprig_protocol.rig.plant import PlantSettings
from looprig_protocol.rig.recording import Recording
from looprig_protocol.rig.reference_model import ReferenceModelSettings
from looprig_protocol.rig.remote import Remote
from looprig_protocol.rig.rotational import RotationalSettings
from looprig_protocol.rig.safety import Safety
from looprig_protocol.rig.sensor import Sensor
from looprig_protocol.rig.table import Table
from looprig_protocol.serial.messages import MAX_DELAY_TICKS


class Rig(Table, frozen=True, kw_only=True):
    """One rig."""

    format: Annotated[int, Meta(ge=1, le=1)] = 1
    """The version of the rig file's format."""
    name: str
    """Letters, digits and `._-`. The daemon's socket and state folder are named after it."""
    rate_hz: Annotated[float, Meta(ge=0.1, le=10_000)]
    """Samples a second."""
    delay_ticks: Annotated[int, Meta(ge=0, le=MAX_DELAY_TICKS)] = 1
    """The command computed from sample k is applied at tick k + this; 0 means on arrival."""
    board: Board | None = None
    actuators: Annotated[list[Actuator], Meta(min_length=1, max_length=16)] = field(name="actuator")
    sensors: Annotated[list[Sensor], Meta(min_length=1, max_length=32)] = field(name="sensor")
    safety: Safety = Safety()
    reference_model: ReferenceModelSettings | None = None
    rotational: RotationalSettings | None = None
    adaptive: AdaptiveSettings | None = None
    recording: Recording = Recording()
    remote: Remote | None = None
    plant: PlantSettings | None = None

    def __post_init__(self) -> None:
        if not re.match(RIG_NAME_PATTERN, self.name):
            raise ValueError("`name` may hold only letters, digits and . _ -, at most 48")
        names = self.sensor_names + self.actuator_names
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two channels are named {repeated[0]!r}: rename one")
        if not self.tracked:
            raise ValueError("no sensor is tracked: remove `tracked = false` from one")
        self._check_references()
        if self.reference_model:
            self.reference_model.check(len(self.tracked))
        if self.plant and self.plant.noise and len(self.plant.noise) != len(self.sensors):
            raise ValueError(f"`plant.noise` needs {len(self.sensors)} values, one for each sensor")
        if self.hold_s < self.period_s:
            raise ValueError(f"`safety.hold_s` must be at least one tick, {self.period_s:g} s")
        if self.host_timeout_s < self.hold_s + self.period_s:
            raise ValueError(
                f"`safety.host_timeout_s` must be at least {self.hold_s + self.period_s:g} s, "
                "the hold time and one tick"
            )

    def _check_references(self) -> None:
        on_board = [sensor.name for sensor in self.board_sensors]
        for actuator in self.actuators:
            if actuator.fallback and (name := actuator.fallback.sensor) not in on_board:
                raise ValueError(
                    f"the fallback of {actuator.name!r} names {name!r}, which is no on-board "
                    f"sensor: {suggest(name, on_board)}"
                )
        for sensor in self.sensors:
            if sensor.response and (name := sensor.response.actuator) not in self.actuator_names:
                raise ValueError(
                    f"the response of {sensor.name!r} names {name!r}, which is no actuator: "
                    f"{suggest(name, self.actuator_names)}"
                )

    @property
    def period_s(self) -> float:
        return 1 / self.rate_hz

    @cached_property
    def sensor_names(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]

    @cached_property
    def actuator_names(self) -> list[str]:
        return [actuator.name for actuator in self.actuators]

    @cached_property
    def tracked(self) -> list[Sensor]:
        return [sensor for sensor in self.sensors if sensor.tracked]

    @cached_property
    def tracked_names(self) -> list[str]:
        return [sensor.name for sensor in self.tracked]

    @cached_property
    def tracked_indices(self) -> list[int]:
        return [index for index, sensor in enumerate(self.sensors) if sensor.tracked]

    @cached_property
    def board_sensors(self) -> list[Sensor]:
        return [sensor for sensor in self.sensors if not sensor.outside]

    @property
    def hold_s(self) -> float:
        return self.safety.hold_s or max(2 * self.period_s, 0.01)

    @property
    def host_timeout_s(self) -> float:
        return self.safety.host_timeout_s or max(5.0, self.hold_s + 3 * self.period_s)

    @property
    def on_abort(self) -> str:
        one_sided = all(actuator.safe_value in actuator.bounds for actuator in self.actuators)
        return self.safety.on_abort or ("safe" if one_sided else "hold")

    def require_board(self) -> Board:
        if self.board is None:
            raise InputError("The rig file has no [board] table. Add one with `model` and `port`.")
        return self.board

    def ticks(self, seconds: float) -> int:
        """The nearest whole number of ticks, and at least one."""
        return max(1, round(seconds * self.rate_hz))

    def max_rate(self, sensor: Sensor) -> float:
        """How fast a lead-in may move this sensor's reference, in its units a second."""
        model_s = self.reference_model.time_scale_s if self.reference_model else 0.0
        return sensor.max_rate or sensor.span / max(1.0, 20 * self.period_s, 2 * model_s)
