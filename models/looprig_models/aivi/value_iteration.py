"""Value iteration on the fitted model: the paper's eqs. 6 and 7, solved exactly.

Behind the input curves the model is linear and the penalty quadratic, so the Q-function is a
quadratic form and needs no network. The paper's virtual state of past samples is replaced by an
observer's, which averages noise away and also estimates the load.

The problem is solved twice. One policy steers a copy of the model along the reference model, and
can be as sharp as activity allows. The other steers the rig towards that copy, and can be as
gentle as robustness asks.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from looprig_models.aivi.law import ALARM, Alert, Law, at_rest, realise
from looprig_models.aivi.task import Task
from looprig_models.identification import Model
from looprig_models.identification.state_space import StateSpace, signals
from looprig_models.runtime.arrays import Floats

HORIZON = 100
"""The discount's time constant, in time scales of the reference model."""
ALERT_WINDOWS = 20
"""Alertness fades over this many times `alert_ticks`."""
CALM_RATIO = 5.0
PLAN_CENTRING, CENTRING = 0.5, 10.0
"""Spare actuators drift back to their usual values over this many time scales."""


class Settings(NamedTuple):
    plan_penalties: tuple[float, ...]
    """On the square of each actuator's change in the copy, beside |y - y_ORM|^2."""
    move_penalties: tuple[float, ...]
    """The same, for the feedback."""
    level_ticks: float
    """Feedback that lasts this long is penalised as much as making it."""
    load_rate: float
    """How far the observer expects the load to wander in a tick, as a share of the span."""
    load_ticks: float
    """It takes a push for a load once it has lasted about this long."""
    trust: float
    """The share of the fitted process noise that it believes."""
    calm: int = 0
    """While nothing surprises it, `load_rate` is divided by CALM_RATIO this many times."""
    alert_ticks: float = 1.0
    """How long it gathers evidence of a change."""

    def moods(self) -> list["Settings"]:
        """Each as a fixed observer, from the most alert to the calmest."""
        return [
            self._replace(load_rate=self.load_rate / CALM_RATIO**step, calm=0, alert_ticks=1.0)
            for step in range(self.calm + 1)
        ]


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

    def __init__(self, task: Task, model: Model) -> None:
        self._task, self._model, self._time_scale = task, model, task.time_scale
        self._delay_ticks = task.rig.delay_ticks
        self._target = realise(task.reference_model, ahead=self._delay_ticks)
        self._tracked, self._actuators = len(task.reference_model), model.b.shape[1]
        self._doublings = int(np.log2(20 * HORIZON * task.time_scale)) + 1
        # The rig, with a load on each actuator and an offset on each sensor.
        x, load, offset = signals(len(model.a), self._actuators, len(model.c))
        self._a = np.vstack([model.a @ x + model.b @ load, load, offset])
        self._b, self._c = x.T @ model.b, model.c @ x + offset
        self._parts = x, load, offset
        slow = model.system.response(np.array([1e-6 / task.time_scale]))
        gain = slow[0, : self._tracked, : self._actuators]
        mixes = np.linalg.svd(np.vstack([gain.real, gain.imag]))[2]
        # Spare mixes of the actuators leave every tracked sensor where it is.
        self._useful, self._spare = np.split(mixes, [self._tracked])
        self._resting_estimate, self._resting_input = self._find_rest()
        self._observer_gain = cache(self._find_observer_gain)
        self._feedback_policy = cache(self._find_feedback_policy)
        self.plan = cache(self._find_plan)
        self.controller = cache(self._build)

    def _build(self, settings: Settings) -> bytes:
        return self._law(settings).build(self._task, self._model, "aivi")

    def _law(self, settings: Settings) -> Law:
        """Loads change seldom and then abruptly, so the observer's gain follows its alertness.

        Each halving of that leads to the next calmer gain. Blending only the two extremes would
        pass through gains that are unstable.
        """
        laws = [self._fixed_law(mood) for mood in settings.moods()]
        calm = laws[-1]
        if not settings.calm:
            return calm
        size, sensors = len(calm.update), len(self._c)
        state, mean, y, r, queue = signals(
            size, sensors, sensors, self._tracked, self._actuators * (1 + self._delay_ticks)
        )
        heard = np.vstack([state, y, r, queue])
        surprise = y - self._c @ (state[: len(self._a)] + self._b @ queue[: self._actuators])
        share = 1 / (1 + settings.alert_ticks)
        # Half a step of a sensor can last for ever, and means nothing.
        rounding = np.diag(self._model.resolution**2 / 4 / ALARM)
        usual = self._model.covariance * share / (2 - share) + rounding
        evidence = (1 - share) * mean + share * np.linalg.solve(np.linalg.cholesky(usual), surprise)
        ceilings = np.array([0.5**step for step in range(settings.calm)])
        gains = np.array([np.vstack(law[:2])[:, size : size + sensors] for law in laws])
        weights = np.linalg.inv(np.minimum.outer(ceilings, ceilings))
        update, command = np.vsplit(
            np.hstack(list(np.tensordot(weights, gains[:-1] - gains[-1], 1))), [size]
        )
        alert = Alert(
            surprise=np.tile(surprise, (settings.calm, 1)),
            evidence=evidence,
            ceilings=ceilings.repeat(sensors),
            update=np.pad(update, ((0, sensors), (0, 0))),
            command=command,
            fading=1 - share / ALERT_WINDOWS,
        )
        update, seed = (
            np.vstack([calm.update @ heard, evidence]),
            np.vstack([calm.seed @ heard, 0 * mean]),
        )
        return Law(update, calm.command @ heard, seed, calm.curves, alert)

    def _fixed_law(self, settings: Settings) -> Law:
        feedback, plan = self.feedback(settings), self.plan(settings.plan_penalties)
        estimate, copy, y, r, queue = signals(
            len(self._a), len(plan.a), len(self._c), self._tracked,
            self._actuators * (1 + self._delay_ticks),
        )  # fmt: skip
        heard = np.vstack([estimate, y, r, queue])
        copied, v = np.split(copy, np.cumsum(self._b.shape))[:2]
        policy = self._feedback_policy(settings.move_penalties, settings.level_ticks)
        planned = plan.c @ copy + plan.d @ r
        # The feedback acts on the rig's departure from the copy.
        command = feedback.command @ heard + planned - v
        command -= policy @ np.vstack([self._a @ copied + self._b @ v, v])
        applied, seed = queue[: self._actuators], feedback.seed @ heard
        at_ease = at_rest(self._target) @ y[: self._tracked]
        seeds = np.vstack([seed, seed + self._b @ applied, applied, at_ease])
        update = np.vstack([feedback.update @ heard, plan.a @ copy + plan.b @ r])
        return Law(update, command, seeds, self._model.curves)

    def feedback(self, settings: Settings) -> Law:
        """The law while the copy rests at zero. It alone decides stability."""
        a, b, c = self._a, self._b, self._c
        estimate, y, _, *queue = signals(
            len(a), len(c), self._tracked, *[self._actuators] * (1 + self._delay_ticks)
        )
        # The stored estimate lacks the last input, since only now is it known what was applied.
        now = estimate + b @ queue[0]
        gain = self._observer_gain(settings.load_rate, settings.load_ticks, settings.trust)
        coming = ahead = a @ now + gain @ (y - c @ now)
        for pending in queue[1:]:
            ahead = a @ (ahead + b @ pending)
        policy = self._feedback_policy(settings.move_penalties, settings.level_ticks)
        command = queue[-1] + policy @ np.vstack([ahead + b @ queue[-1], queue[-1]])
        seed = self._resting_estimate @ np.vstack([y, queue[0]]) - b @ queue[0]
        return Law(coming, command, seed, self._model.curves)

    def _find_plan(self, penalties: tuple[float, ...]) -> StateSpace:
        """The copy under its policy, from r to its inputs. It runs `delay_ticks` early."""
        target = self._target
        x, v, orm, r = signals(*self._b.shape, len(target.a), self._tracked)
        held = np.vstack([self._a @ x + self._b @ v, v, target.a @ orm + target.b @ r, r])
        b = x.T @ self._b + v.T
        error = self._c[: self._tracked] @ x - target.c @ orm
        step = held + b @ self._policy(held, b, error, v, penalties, PLAN_CENTRING) @ held
        split = [-self._tracked]
        return StateSpace(*np.hsplit(step[: -self._tracked], split), *np.hsplit(v @ step, split))

    def _find_feedback_policy(self, penalties: tuple[float, ...], level_ticks: float) -> Floats:
        x, v = signals(*self._b.shape)
        held, b = np.vstack([self._a @ x + self._b @ v, v]), x.T @ self._b + v.T
        level = self._useful.T @ self._useful @ (v - self._resting_input @ x)
        level *= np.sqrt(penalties)[:, None] / level_ticks
        return self._policy(
            held, b, np.vstack([self._c[: self._tracked] @ x, level]), v, penalties, CENTRING
        )

    def _policy(
        self,
        held: Floats,
        b: Floats,
        error: Floats,
        v: Floats,
        penalties: tuple[float, ...],
        centring: float,
    ) -> Floats:
        """The best change of the inputs, given the next state were they held."""
        spare = self._spare @ v * min(penalties) ** 0.5 / (centring * self._time_scale)
        discount = 1 - 1 / (HORIZON * self._time_scale)
        penalty = error.T @ error + spare.T @ spare
        value = iterate_values(held * discount**0.5, b / penalties @ b.T, penalty, self._doublings)
        return np.asarray(-np.linalg.solve(np.diag(penalties) + b.T @ value @ b, b.T @ value))

    def _find_observer_gain(self, load_rate: float, load_ticks: float, trust: float) -> Floats:
        """Kalman's predictor. By duality its covariance is a value matrix too."""
        model, (x, load, offset) = self._model, self._parts
        known = trust * x.T @ model.k
        # Loads explain all that they can. Offsets take the rest, and so end any steady error.
        offset_rate = np.sqrt(np.diag(model.covariance)) * 0.1 / self._time_scale
        pushes = np.vstack([load, load_ticks * self._b.T])
        wander = np.vstack([load_rate * pushes, offset_rate[:, None] * offset])
        reach = self._c.T @ np.linalg.solve(model.covariance, self._c)
        a = self._a - known @ self._c
        spread = iterate_values(a.T, reach, wander.T @ wander, self._doublings)
        surprise = self._c @ spread @ self._c.T + model.covariance
        return np.asarray(known + np.linalg.solve(surprise, self._c @ spread @ a.T).T)

    def _find_rest(self) -> tuple[Floats, Floats]:
        """The estimate that a constant y and v leave still; the v that an estimate's loads need."""
        stillness = np.hstack([np.eye(len(self._a)) - self._a, -self._b])
        y, v = signals(len(self._c), self._actuators)
        balance = np.vstack([stillness[:, : -self._actuators], self._c])
        estimate = np.linalg.lstsq(balance, np.vstack([self._b @ v, y]), rcond=1e-11)[0]
        constants = null_space(stillness.T, rcond=1e-11).T
        x, v = signals(*self._b.shape)
        # Lightly weighted, the errors are what gives way when they cannot all be zero.
        balance = np.vstack([constants @ x, stillness, 1e-5 * self._c[: self._tracked] @ x])
        return estimate, v @ np.linalg.pinv(balance, 1e-13)[:, : len(constants)] @ constants
