"""What L1 is compared with. The LQ and the PID get to try their settings on the true plant."""

import contextlib
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec.structs import astuple
from scipy.signal import TransferFunction

from looprig_models.aivi.choice import Chooser
from looprig_models.aivi.pid import PidTuner
from looprig_models.aivi.search import descend
from looprig_models.aivi.task import Task
from looprig_models.aivi.value_iteration import Settings
from looprig_models.graph import build_controller
from looprig_models.identification import identify, prepare
from looprig_models.reference_model import from_rig

ACTIVITY = 0.05
TUNING_SEEDS = [50]


class Baselines:
    def __init__(self, scenario, log):
        self.scenario, self.log, rig = scenario, log, scenario.rig
        self.model = identify(rig, prepare(rig, [log]), linear=True)
        task = Task.of(rig, self.model, from_rig(rig))
        steps = scenario.steps / self.model.data.y_scale[rig.tracked_indices]
        self.task = replace(task, amplitude=steps)

    def lq(self):
        """Offset-free LQ on a linear model, tuned without load and again under load."""
        chooser = Chooser(self.task, self.model, [], 0)

        def settings(point):
            penalties = (10 ** point[0],) * len(self.scenario.trim)
            return Settings(penalties, penalties, np.inf, 10 ** point[1], 0.0, 1.0)

        def build(point):
            return chooser.designer.controller(settings(point))

        def predicted(point, loaded):
            verdict = chooser.analyse(settings(point))
            if not verdict or not chooser.is_stable(settings(point)):
                return np.inf
            return _cost(verdict.score[loaded], verdict.score.activity.max())

        grid = [
            np.array([penalty, rate], float) for penalty in range(-4, 5) for rate in range(-7, 0)
        ]
        directions = np.array([[0.5, 0], [0, 0.5], [0.5, 0.25]])
        for loaded in (False, True):
            starts = sorted(grid, key=lambda point: predicted(point, loaded))[:3]
            yield self._tune(build, starts, directions, loaded)

    def pid(self):
        """The two-degree-of-freedom PID, tuned without load and again under load."""
        tuner = PidTuner(self.task, self.model, 0.2)
        wiring, start = tuner.tune()
        axes = np.eye(len(start))
        gains = axes[:-2].reshape(3, -1, len(axes)).sum(axis=1)
        directions = np.vstack([gains.sum(axis=0), 4 * axes[-1], gains, axes[-2]]) * 0.2
        for loaded in (False, True):
            yield self._tune(partial(tuner.controller, wiring), [start], directions, loaded)

    def _tune(self, build, starts, directions, loaded):
        def cost(point, _):
            return _cost(*self.scenario.score(build(point), loaded=loaded, seeds=TUNING_SEEDS))

        return build(descend(cost, starts, directions, finest=0.25, budget=22)[0])


def _cost(error, activity):
    return np.log(error) + 30 * max(np.log(activity / ACTIVITY + 1e-12), 0)


def virtual_reference_pid(scenario, log):
    """pyvrft's full matrix of PIDs, with the better of two prefilters. It has no instrument."""
    import vrft

    rig, count = scenario.rig, len(scenario.steps)
    y, u = log.y - log.y.mean(axis=0), log.u - log.u.mean(axis=0)
    channel = from_rig(rig)[0]
    size = len(channel.numerator)
    top, bottom = (np.pad(each, (0, size - len(each))) for each in astuple(channel))
    # pyvrft may refuse the zero near -1 that sampling gives two lags, so it is also tried without.
    tops = [top, top.sum() * np.eye(size)[np.flatnonzero(top)[0]]][: np.count_nonzero(top)]

    def system(top, bottom):
        return TransferFunction(np.trim_zeros(np.array(top, float), "f"), bottom, dt=1)

    def diagonal(entry):
        return [[entry if row == column else 0 for column in range(count)] for row in range(count)]

    terms = [[system([1], [1])], [system([1, 0], [1, -1])], [system([1, -1], [1, 0])]]
    structure, found = [[terms] * count] * count, []
    for top in tops:
        target = system(top, bottom)
        shaping = system(np.convolve(top, bottom - top), np.convolve(bottom, bottom))
        for prefilter in (target, shaping):
            with contextlib.redirect_stdout(None):
                gains = vrft.design(u, y, y, diagonal(target), structure, diagonal(prefilter))
            if np.size(gains):
                matrices = np.reshape(gains, (count, count, 3)).transpose(2, 0, 1)
                found.append(_incremental_pid(rig, *matrices))
    return min(found, key=lambda content: _cost(*scenario.score(content, seeds=TUNING_SEEDS)))


def _incremental_pid(rig, kp, ki, kd):
    def law(tick):
        error = tick.r[0] - tick.y
        last, before = (tick.state(name, seed=0 * error) for name in ("last", "before"))
        tick.store("last", error)
        tick.store("before", last)
        latest = tick.pending[-1] if rig.delay_ticks else tick.applied
        return latest + kp @ (error - last) + ki @ error + kd @ (error - 2 * last + before)

    return build_controller(rig, law)
