"""How learning code moves a rig: it is handed an object that runs trials."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig, Sensor


class Response(NamedTuple):
    """What the rig did, with a row for each row that it was given."""

    time_s: Floats
    y: Floats
    """All the sensors."""
    applied: Floats
    """The actuators' means over the tick that ended with each row."""

    def log(self) -> Log:
        return Log(self.time_s[:-1], self.y[:-1], self.applied[1:])


class Trials(Protocol):
    """Some ticks may pass between two trials, with the last target held."""

    @property
    def rig(self) -> Rig: ...

    def follow(
        self, target: Floats, reference: Floats, excitation: Floats | None = None
    ) -> Response:
        """Gives the controller `reference`, and adds `excitation` to its commands."""

    def drive(self, commands: Floats, within: Floats) -> Response:
        """Sets the actuators directly, and stops early if the sensors leave these two rows."""

    def say(self, text: str) -> None:
        """Tells the user how it is going."""


def actuator_bounds(rig: Rig) -> Floats:
    """The lowest values and the highest, as two rows."""
    return np.transpose([actuator.bounds for actuator in rig.actuators])


def usual_travel(sensors: Sequence[Sensor]) -> Floats:
    """Where experiments may take these sensors, inside both range and limits, as two rows."""
    ranges = np.sort([sensor.range or sensor.travel for sensor in sensors]).T
    return np.asarray(np.clip(ranges, *np.transpose([sensor.travel for sensor in sensors])))


def saturation(rig: Rig, response: Response) -> float:
    """The share of the trial's ticks in which some actuator was at a limit."""
    low, high = actuator_bounds(rig)
    position = (response.applied - low) / (high - low)
    moved = np.ptp(position, axis=0) > 0
    return float((np.abs(position - 0.5) > 0.499)[:, moved].any(axis=1).mean())
