"""Trials on a simulated rig in this process, for the learning code's tests and benchmarks."""

import numpy as np

from looprig_models.runtime import Controller
from looprig_models.simulation import SimulatedRig, simulate
from looprig_models.trials import Response


class SimulatedTrials:
    def __init__(self, rig, controller=None, seed=0, plant=None):
        self.rig, self.bench = rig, SimulatedRig(rig, plant, seed)
        self.ticks, self.said, self.truth = 0, [], None
        self.use(controller)

    def use(self, content):
        self.controller, self._fresh = content and Controller(content), True

    def follow(self, target, reference, excitation=None):
        before = self.bench.applied
        run = simulate(
            self.bench, self.controller, reference, excitation=excitation, take_over=self._fresh
        )
        self._fresh, self.truth = False, run.truth
        return self._response(run.y, [before, *run.u[:-1]])

    def drive(self, commands, within):
        y, applied = [], []
        for command in commands.tolist():
            y.append(self.bench.y)
            applied.append(self.bench.applied)
            self.bench.step(command)
            if (y[-1] < within[0]).any() or (y[-1] > within[1]).any():
                break
        return self._response(y, applied)

    def say(self, text):
        self.said.append(text)

    @property
    def seconds(self):
        return self.ticks * self.rig.period_s

    def _response(self, y, applied):
        time_s = (self.ticks + np.arange(len(y))) * self.rig.period_s
        self.ticks += len(y)
        return Response(time_s, np.array(y), np.array(applied))
