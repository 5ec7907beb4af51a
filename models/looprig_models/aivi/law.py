"""A controller that is linear between the actuators' curves, and its ONNX graph."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from looprig_models.aivi.task import Task
from looprig_models.graph import Tick, build_controller
from looprig_models.identification import Model
from looprig_models.identification.curves import Curve
from looprig_models.identification.state_space import (
    StateSpace,
    observer_form,
    signals,
    substitute,
)
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

ALARM, ALARM_WIDTH = 7.0, 6.0
"""Alertness starts this far above the evidence's usual sum of squares, and is full this much on."""


class Alert(NamedTuple):
    """What a law adds while the rig keeps surprising it, as it does after a change of load."""

    surprise: Floats
    """The error of the observer's prediction, repeated for each ceiling."""
    evidence: Floats
    """Its running mean, scaled so that noise alone gives each entry a variance of 1."""
    ceilings: Floats
    update: Floats
    command: Floats
    """These two act on surprise * minimum(alertness, ceilings). Alertness is from 0 to 1."""
    fading: float
    """What is left of the alertness a tick later."""


class Law(NamedTuple):
    """Matrices on the stacked [state, y, r, queue], in the model's scale.

    The queue is the curves' values of what was applied over the last tick, then of the commands
    on their way.
    """

    update: Floats
    command: Floats
    seed: Floats
    """The state on taking over. Its columns for the state are zero."""
    curves: Sequence[Curve]
    alert: Alert | None = None

    def in_loop(self, delay_ticks: int) -> StateSpace:
        """From y and r to the inputs in force, while no actuator saturates."""
        actuators, size = len(self.command), len(self.update)
        queued = (1 + delay_ticks) * actuators
        inputs = self.command.shape[1] - size - queued
        state, queue, heard = signals(size, queued, inputs)
        stacked = np.vstack([state, heard, queue])
        queue = np.vstack([queue[actuators:], self.command @ stacked])
        step, in_force = np.vstack([self.update @ stacked, queue]), queue[:actuators]
        return StateSpace(*np.hsplit(step, [-inputs]), *np.hsplit(in_force, [-inputs]))

    def build(self, task: Task, model: Model, kind: str) -> bytes:
        trace = partial(self._trace, rig=task.rig, model=model)
        return build_controller(task.rig, trace, kind=kind, reference_model=task.reference_model)

    def _trace(self, tick: Tick, rig: Rig, model: Model) -> Any:
        """All scaling is folded into the matrices, which leaves one or two dozen nodes."""
        data, size, depth = model.data, len(self.update), 1 + rig.delay_ticks
        y, r, queue, one = signals(len(rig.sensors), len(rig.tracked), depth * len(self.curves), 1)
        y = ((y - np.outer(data.y_centre, one)) / data.y_scale[:, None])[model.sensors]
        tracked = rig.tracked_indices
        r = (r - np.outer(data.y_centre[tracked], one)) / data.y_scale[tracked, None]
        u_centre, u_scale = np.tile(data.u_centre, depth), np.tile(data.u_scale, depth)
        queue = (queue - np.outer(u_centre, one)) / u_scale[:, None]
        curves = [Curve.straight()] * (len(y) + len(r)) + list(self.curves) * depth
        heard = np.concatenate([tick.y, tick.r[0], tick.applied, tick.pending.reshape(-1), [1.0]])
        heard, meaning = _bend(heard, np.vstack([y, r, queue]), curves)
        meaning = block_diag(np.eye(size), meaning)
        state = tick.state("estimates", seed=(self.seed @ meaning)[:, size:] @ heard)
        stacked = np.concatenate([state, heard])
        update, command = self.update @ meaning, self.command @ meaning
        if alert := self.alert:
            evidence = alert.evidence @ meaning / ALARM_WIDTH**0.5 @ stacked
            alarm = evidence @ evidence - (len(evidence) + ALARM) / ALARM_WIDTH
            alertness = np.maximum(np.minimum(alarm, 1.0), tick.state("alertness", seed=0.0))
            tick.store("alertness", alertness * alert.fading)
            extra = np.minimum(alertness, alert.ceilings) * (alert.surprise @ meaning @ stacked)
            stacked = np.concatenate([extra, stacked])
            update, command = np.hstack([alert.update, update]), np.hstack([alert.command, command])
        tick.store("estimates", update @ stacked)
        stacked, meaning = _bend(stacked, command, [curve.inverse for curve in self.curves])
        meaning = meaning * data.u_scale[:, None]
        meaning[:, -1] += data.u_centre
        return meaning @ stacked


def _bend(values: Any, matrix: Floats, curves: Sequence[Curve]) -> tuple[Any, Floats]:
    """New values and a new matrix whose product is curves(matrix @ values).

    The last of the values is 1, before and after.
    """
    knots, weights, offsets = zip(*(curve.hinges() for curve in curves), strict=True)
    counts = [len(each) for each in knots]
    spread = np.vstack([np.repeat(matrix, counts, axis=0), np.eye(len(values))[-1]])
    gather = np.column_stack([block_diag(*weights), offsets])
    if max(counts) == 1:
        return values, gather @ spread
    return np.maximum(spread @ values, np.concatenate([*knots, [-np.inf]])), gather


def realise(reference_model: Sequence[TransferFunction], ahead: int = 0) -> StateSpace:
    """The reference model, `ahead` ticks early."""
    parts = []
    for channel in reference_model:
        order, numerator = len(channel.denominator) - 1, channel.numerator[1 + ahead :]
        wait = int(np.flatnonzero(numerator)[0])
        order = max(order, len(numerator) - wait)
        top, bottom = np.zeros(order), np.zeros(order + 1)
        top[: len(numerator) - wait] = numerator[wait:]
        bottom[: len(channel.denominator)] = channel.denominator
        a, b = observer_form(substitute(bottom, 1.0), substitute(top, 1.0)[None])
        state, line, r = signals(order, wait, 1)
        past = np.vstack([r, line])
        step = np.vstack([a @ state + b @ past[-1:], past[:-1]])
        parts.append((step[:, :-1], step[:, -1:], state[:1, :-1], np.zeros((1, 1))))
    return StateSpace(*(block_diag(*each) for each in zip(*parts, strict=True)))


def at_rest(system: StateSpace) -> Floats:
    """The state in which a stable system settles, for each constant input."""
    return np.asarray(np.linalg.solve(np.eye(len(system.a)) - system.a, system.b))
