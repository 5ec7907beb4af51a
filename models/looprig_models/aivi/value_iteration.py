"""Value iteration on the fitted model: the paper's eqs. 6 and 7, solved exactly.

Behind the input curves the model is linear and the penalty quadratic, so the Q-function is a
quadratic form and needs no network. The paper's virtual state of past samples is replaced by an
observer's, which averages noise away and also estimates the load.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from looprig_models.aivi.law import Law, at_rest, realise
from looprig_models.identification import Model
from looprig_models.identification.state_space import signals
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats

HORIZON = 100
"""The discount's time constant, in time scales of the reference model."""
CENTRING = 10
"""Spare actuators drift back to their usual values over this many time scales."""


class Settings(NamedTuple):
    move_penalties: tuple[float, ...]
    """On the square of each actuator's change, beside |y - y_ORM|^2."""
    load_rate: float
    """How far the observer expects the load to wander in a tick, as a share of the span."""
    trust: float
    """The share of the fitted process noise that the observer believes."""


def iterate_values(a: Floats, reach: Floats, penalty: Floats, doublings: int) -> Floats:
    """The value matrix after 2 ** doublings steps of P = penalty + a' P (I + reach P)^-1 a.

    Each pass doubles the horizon. Unlike a Riccati solver it is content with modes on the unit
    circle that nothing can move or see, which loads and spare actuators bring.
    """
    size = len(a)
    for _ in range(doublings):
        solved = np.linalg.solve(np.eye(size) + reach @ penalty, np.hstack([a, reach]))
        penalty = penalty + a.T @ penalty @ solved[:, :size]
        reach = reach + a @ solved[:, size:] @ a.T
        a = a @ solved[:, :size]
        penalty, reach = (penalty + penalty.T) / 2, (reach + reach.T) / 2
        if abs(a).max() < 1e-9:
            break
    return penalty


class Designer:
    """The optimal law for one model, for any settings."""

    def __init__(
        self,
        model: Model,
        reference_model: Sequence[TransferFunction],
        delay_ticks: int,
        time_scale: float,
    ) -> None:
        self._model, self._delay_ticks, self._time_scale = model, delay_ticks, time_scale
        self._target = realise(reference_model, ahead=delay_ticks)
        self._doublings = int(np.log2(20 * HORIZON * time_scale)) + 1
        # The rig, with a load on each actuator and an offset on each sensor.
        x, load, offset = signals(len(model.a), model.b.shape[1], len(model.c))
        self._a = np.vstack([model.a @ x + model.b @ load, load, offset])
        self._b, self._c = x.T @ model.b, model.c @ x + offset
        self._parts = x, load, offset
        self._observer_gain = cache(self._find_observer_gain)
        self._policy = cache(self._find_policy)
        self._resting = self._find_resting_estimate()

    def law(self, settings: Settings) -> Law:
        a, b, c, target = self._a, self._b, self._c, self._target
        tracked, actuators = len(target.c), b.shape[1]
        estimate, orm, y, r, *queue = signals(
            len(a), len(target.a), len(c), tracked, *[actuators] * (1 + self._delay_ticks)
        )
        # The stored estimate lacks the last input, since only now is it known what was applied.
        now = estimate + b @ queue[0]
        gain = self._observer_gain(settings.load_rate, settings.trust)
        coming = ahead = a @ now + gain @ (y - c @ now)
        for pending in queue[1:]:
            ahead = a @ (ahead + b @ pending)
        next_orm, last = target.a @ orm + target.b @ r, queue[-1]
        if_held = np.vstack([ahead + b @ last, last, next_orm, r])
        seed = [
            self._resting @ np.vstack([y, queue[0]]) - b @ queue[0],
            at_rest(target) @ y[:tracked],
        ]
        command = last + self._policy(settings.move_penalties) @ if_held
        return Law(np.vstack([coming, next_orm]), command, np.vstack(seed), self._model.curves)

    def _find_policy(self, move_penalties: tuple[float, ...]) -> Floats:
        """The best change of the inputs, given the next state were they held."""
        target, penalties = self._target, np.array(move_penalties)
        tracked = len(target.c)
        x, v, orm, r = signals(len(self._a), len(penalties), len(target.a), tracked)
        a = np.vstack([self._a @ x + self._b @ v, v, target.a @ orm + target.b @ r, r])
        b = x.T @ self._b + v.T
        error = self._c[:tracked] @ x - target.c @ orm
        spare = (
            self._spare_directions() @ v * penalties.min() ** 0.5 / (CENTRING * self._time_scale)
        )
        discount = 1 - 1 / (HORIZON * self._time_scale)
        penalty = error.T @ error + spare.T @ spare
        value = iterate_values(a * discount**0.5, b / penalties @ b.T, penalty, self._doublings)
        return -np.linalg.solve(np.diag(penalties) + b.T @ value @ b, b.T @ value)

    def _spare_directions(self) -> Floats:
        """Mixes of the actuators that leave every tracked sensor where it is."""
        tracked, actuators = len(self._target.c), self._b.shape[1]
        slow = self._model.system.response(np.array([1e-6 / self._time_scale]))
        gain = slow[0, :tracked, :actuators]
        return np.asarray(np.linalg.svd(np.vstack([gain.real, gain.imag]))[2][tracked:])

    def _find_observer_gain(self, load_rate: float, trust: float) -> Floats:
        """Kalman's predictor. By duality its covariance is a value matrix too."""
        model, (x, load, offset) = self._model, self._parts
        known = trust * x.T @ model.k
        # Loads explain all that they can. Offsets take the rest, and so end any steady error.
        offset_rate = np.sqrt(np.diag(model.covariance)) * 0.1 / self._time_scale
        wander = np.vstack([load_rate * load, offset_rate[:, None] * offset])
        reach = self._c.T @ np.linalg.solve(model.covariance, self._c)
        a = self._a - known @ self._c
        spread = iterate_values(a.T, reach, wander.T @ wander, self._doublings)
        surprise = self._c @ spread @ self._c.T + model.covariance
        return np.asarray(known + np.linalg.solve(surprise, self._c @ spread @ a.T).T)

    def _find_resting_estimate(self) -> Floats:
        """The smallest estimate that stays as it is under a constant y and v."""
        size, actuators = self._b.shape
        y, v = signals(len(self._c), actuators)
        balance = np.vstack([np.eye(size) - self._a, self._c])
        return np.linalg.lstsq(balance, np.vstack([self._b @ v, y]), rcond=1e-11)[0]
