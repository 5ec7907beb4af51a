"""A python-control system as a plant."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import control
import numpy as np
from scipy.linalg import expm

from looprig_models.plants.plant import OdePlant, Plant
from looprig_models.runtime.arrays import Floats

STEPS_PER_TICK = 10


def as_plant(system: Any, period_s: float) -> Plant:
    """Each starts with all its states at zero."""
    if isinstance(system, control.TransferFunction):
        system = _realise(system)
    plant: Plant
    if system.isdtime(strict=True):
        plant = _Discrete(system, period_s if system.dt is True else system.dt)
    else:
        plant = _Linear(system) if isinstance(system, control.StateSpace) else _Nonlinear(system)
    plant.step_s = period_s / STEPS_PER_TICK
    return plant


def _realise(system: Any) -> Any:
    """Entry by entry, since python-control needs Slycot to convert a whole matrix."""
    outputs, inputs = np.eye(system.noutputs), np.eye(system.ninputs)
    entries = [
        outputs[:, [row]] * control.ss(system[row, column]) * inputs[[column]]
        for row, column in np.ndindex(system.noutputs, system.ninputs)
    ]
    return sum(entries[1:], entries[0])


class _Nonlinear(OdePlant):
    def __init__(self, system: Any) -> None:
        self._system = system
        self.state = [0.0] * system.nstates
        self._u: Sequence[float] = [0.0] * system.ninputs
        self._time_s = 0.0

    def derivative(self, state: Sequence[float], u: Sequence[float]) -> Sequence[float]:
        return list(self._system.dynamics(self._time_s, np.array(state), np.array(u)))

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        self._move(u, duration_s)
        self._u = u
        self._time_s += duration_s

    def _move(self, u: Sequence[float], duration_s: float) -> None:
        super().advance(u, duration_s)

    def outputs(self) -> Sequence[float]:
        values = self._system.output(self._time_s, np.array(self.state), np.array(self._u))
        return [float(value) for value in np.ravel(values)]


class _Linear(_Nonlinear):
    """Stepped exactly, so that a fast pole cannot make the integration diverge."""

    def __init__(self, system: Any) -> None:
        super().__init__(system)
        self._transition = lru_cache(maxsize=256)(self._discretise)

    def _discretise(self, duration_s: float) -> Floats:
        rates = np.hstack([self._system.A, self._system.B])
        square = np.pad(rates, ((0, self._system.ninputs), (0, 0)))
        return np.asarray(expm(square * duration_s)[: len(rates)])

    def _move(self, u: Sequence[float], duration_s: float) -> None:
        self.state = (self._transition(duration_s) @ [*self.state, *u]).tolist()


class _Discrete(_Nonlinear):
    """It takes each step at the end of its own period, with the input in force by then."""

    def __init__(self, system: Any, period_s: float) -> None:
        super().__init__(system)
        self._period_s = period_s
        self._steps = 0

    def _move(self, u: Sequence[float], duration_s: float) -> None:
        while self._steps < math.floor((self._time_s + duration_s) / self._period_s + 1e-4):
            self.state = list(self.derivative(self.state, u))
            self._steps += 1
