"""From a policy's action to the actuators' values."""

import math
from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np

from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig

Scale = Literal["normalised", "physical"]
Ranges = Mapping[str, tuple[float, float]]


class Actions:
    """A normalised action's -1 and 1 stand for the ends of its range. Either kind is clipped."""

    def __init__(self, rig: Rig, scale: Scale, ranges: Ranges | None = None) -> None:
        if scale not in get_args(Scale):
            raise InputError(f"There are no {scale!r} actions: {suggest(scale, get_args(Scale))}")
        ends = {actuator.name: actuator.bounds for actuator in rig.actuators}
        for name, (first, last) in (ranges or {}).items():
            if name not in ends:
                raise InputError(f"There is no actuator {name!r}: {suggest(name, list(ends))}")
            if first == last or not math.isfinite(first - last):
                raise InputError(f"The action range of {name!r} needs two different numbers.")
            ends[name] = first, last
        self._is_normalised = scale == "normalised"
        first_ends, last_ends = np.transpose(list(ends.values()))
        self._middle, self._half = (first_ends + last_ends) / 2, (last_ends - first_ends) / 2
        self._limits = np.sort([first_ends, last_ends], axis=0) if ranges else None

    def command(self, action: Any) -> Any:
        """Clipping to the actuators' own limits is left to whatever applies the command."""
        command = self._middle + self._half * action if self._is_normalised else action
        return command if self._limits is None else np.clip(command, *self._limits)
