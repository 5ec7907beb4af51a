"""A candidate controller that sees what the active one sees, and moves nothing."""

import math
from collections.abc import Sequence
from typing import Any

from looprig_models.runtime import Controller, ControllerFault


class Shadow:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.needs_reset = True
        self._fault: str | None = None
        self._ticks = 0
        self._squares = [0.0] * len(controller.description.actuators)
        self._largest = self._squares.copy()

    def step(
        self,
        y: Sequence[float],
        applied: Sequence[float],
        window: list[list[float]],
        command: Sequence[float],
    ) -> None:
        """`command` is what really drives the rig, so the candidate's history takes that."""
        if self._fault:
            return
        if self.needs_reset:
            self.controller.reset(y, applied)
            self.needs_reset = False
        self.controller.window[:] = window
        try:
            own = self.controller.compute(y, applied)
            self.controller.commit(command)
        except ControllerFault as fault:
            self._fault = str(fault)
            return
        self._ticks += 1
        for index, (mine, real) in enumerate(zip(own, command, strict=True)):
            self._squares[index] += (mine - real) ** 2
            self._largest[index] = max(self._largest[index], abs(mine - real))

    def report(self) -> dict[str, Any]:
        names = self.controller.description.actuators
        rms = [math.sqrt(total / max(self._ticks, 1)) for total in self._squares]
        return {
            "ticks": self._ticks,
            "rms_difference": dict(zip(names, rms, strict=True)),
            "largest_difference": dict(zip(names, self._largest, strict=True)),
            "fault": self._fault,
        }
