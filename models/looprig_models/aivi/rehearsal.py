"""Runs a controller file on the fitted model, with its curves, limits and noise."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from looprig_models.aivi.task import LOAD, Score, Task
from looprig_models.identification import Model
from looprig_models.plants import Plant
from looprig_models.reference_model import respond
from looprig_models.runtime import Controller
from looprig_models.runtime.arrays import Floats
from looprig_models.runtime.controller import ControllerFault
from looprig_models.simulation import SimulatedRig, simulate
from looprig_models.trials import actuator_bounds
from looprig_protocol.rig import Actuator, Rig, Sensor
from looprig_protocol.rig.sensor import Outside

USUAL_TICKS, MOST_TICKS = 2400, 16_000
LONGER = 4


class Outcome(NamedTuple):
    score: Score
    errors: Floats
    """Each tracked sensor's mean square error in its own units, without and then with load."""


class FittedPlant(Plant):
    """Takes one step for each tick, from rest where the tracked sensors are mid-range."""

    def __init__(self, task: Task, model: Model, ticks: int, seed: int) -> None:
        data = model.data
        self._a = model.a.copy()
        # A real drift is bounded, and a random walk would end by saturating an actuator.
        self._a[model.drifts, model.drifts] -= 1 / task.hold
        knots, weights, offsets = zip(*(curve.hinges() for curve in model.curves), strict=True)
        self._owners = np.repeat(np.arange(len(knots)), [len(each) for each in knots])
        scale, middle = data.u_scale[self._owners], data.u_centre[self._owners]
        self._knots = np.concatenate(knots) * scale + middle
        self._b = model.b @ block_diag(*weights) / scale
        noise = np.random.default_rng(seed).standard_normal((ticks + 1, len(model.c)))
        noise = noise @ np.linalg.cholesky(model.covariance).T
        self._bias = model.bias + model.b @ offsets - self._b @ middle
        # Rounding is no noise to a loop at rest, which can hunt between two readings.
        steps = np.maximum(model.resolution, 1e-12)
        noise *= np.sqrt(np.maximum(1 - steps**2 / 12 / np.diag(model.covariance), 0))
        self._c, self._noise = model.c / steps[:, None], noise / steps
        self._k = model.k * steps
        self._placed = np.diag(data.y_scale)[:, model.sensors] * steps
        self._centre = data.y_centre
        self._x, rest = model.rest(task.centre)
        self._tick = 0
        trim = [curve.inverse(v) for curve, v in zip(model.curves, rest, strict=True)]
        low, high = actuator_bounds(task.rig)
        self.trim: list[float] = np.clip(trim * data.u_scale + data.u_centre, low, high).tolist()
        self._read()

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        hinges = np.maximum(np.array(u)[self._owners], self._knots)
        pushes = self._b.dot(hinges) + self._k.dot(self._surprise) + self._bias
        self._x = self._a.dot(self._x) + pushes
        self._tick += 1
        self._read()

    def _read(self) -> None:
        expected = self._c.dot(self._x)
        counts = np.rint(expected + self._noise[self._tick])
        # Rounding is part of e. That gives a speed from an encoder its true, shrill noise.
        self._surprise = counts - expected
        self._y: list[float] = (self._placed.dot(counts) + self._centre).tolist()

    def outputs(self) -> Sequence[float]:
        return self._y


class Rehearsal:
    """The same steps twice, the second time under load."""

    def __init__(self, task: Task, model: Model, seed: int, length: int = 1) -> None:
        rig, data = task.rig, model.data
        self._task, self._model, self._seed = task, model, seed
        # The model's noise already holds the converters'.
        sensors = [
            Sensor(name=each.name, range=each.travel, tracked=each.tracked, outside=Outside())
            for each in rig.sensors
        ]
        actuators = [Actuator(name=each.name, range=each.bounds) for each in rig.actuators]
        self._rig = Rig(
            name=rig.name,
            rate_hz=rig.rate_hz,
            delay_ticks=rig.delay_ticks,
            sensors=sensors,
            actuators=actuators,
        )
        count = max(USUAL_TICKS // (2 * task.hold), min(MOST_TICKS // (2 * task.hold), 8), 3)
        count = max(count, min(length * count, MOST_TICKS // (2 * task.hold)))
        self._generator = np.random.default_rng(seed)
        self.ticks = 2 * count * task.hold
        self._scale = data.y_scale[rig.tracked_indices]
        levels = task.centre + task.amplitude * self._steps(len(rig.tracked), count, 0.0)
        self._reference = levels * self._scale + data.y_centre[rig.tracked_indices]
        self._load = LOAD * data.u_scale * self._steps(len(rig.actuators), count, 0.3)
        self._load[: self.ticks // 2] = 0
        self.run = cache(self._run)

    def lasting_activity(self, content: bytes) -> float:
        """The busiest actuator's, on many other steps. A search picks what suits these few."""
        longer = Rehearsal(self._task, self._model, self._seed + 1, LONGER)
        return float(longer.run(content).score.activity.max())

    def _steps(self, channels: int, count: int, lateness: float) -> Floats:
        """Each channel has its own order of levels, and steps at other times."""
        hold, columns = self._task.hold, []
        for channel in range(channels):
            # Of many orders, the one whose steps are most like those of endless random levels.
            even = (2 * np.arange(count) + 1) / count - 1
            orders = self._generator.permuted(np.tile(even, (50, 1)), axis=1)
            sizes = np.diff(orders, prepend=orders[:, -1:])
            misfits = abs(np.mean(sizes**2, axis=1) - 2 / 3) + abs(orders[:, -1]) / count
            levels = orders[np.argmin(misfits)]
            late = round(hold * (lateness + 0.5 * channel / channels))
            columns.append(np.append(np.zeros(late), np.tile(levels, 2).repeat(hold))[: self.ticks])
        return np.column_stack(columns)

    def _run(self, content: bytes) -> Outcome:
        task = self._task
        plant = FittedPlant(task, self._model, self.ticks, self._seed)
        bench = SimulatedRig(self._rig, plant, initial_u=plant.trim)
        with np.errstate(all="ignore"):
            try:
                run = simulate(bench, Controller(content), self._reference, load=self._load)
            except ControllerFault:
                return Outcome(
                    Score(np.inf, np.inf, np.full(len(plant.trim), np.inf)),
                    np.full((2, len(self._scale)), np.inf),
                )
            y = run.y[:, task.rig.tracked_indices]
            squares = (y - respond(task.reference_model, self._reference, y[0])) ** 2
            errors = squares.reshape(2, -1, y.shape[1]).mean(axis=1)
            error, loaded_error = (errors / self._scale**2).sum(axis=1)
        moves = np.diff(run.u, axis=0, prepend=[plant.trim]) / self._model.data.u_scale
        activity = np.sqrt((moves**2).reshape(2, -1, moves.shape[1]).mean(axis=1).max(axis=0))
        return Outcome(Score(error, loaded_error, activity), errors)
