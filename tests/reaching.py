"""An arm that reaches for random targets, for tests and benchmarks."""

import copy
from typing import NamedTuple

import numpy as np

from looprig import Controller
from looprig_models.adaptive import build_adaptive
from looprig_models.adaptive.design import Design
from looprig_models.adaptive.jacobians import form_of
from looprig_models.simulation import SimulatedRig, simulate
from tests.rigs import preset_rig

POSTURES = {2: ([-0.5, 0.6], [1.5, 2.2]), 3: ([-0.5, 0.4, 0.3], [1.5, 1.5, 1.5])}
SETTLED_M = 0.01
TRACK_JOINTS = {f"sensor.{index}.tracked": index < 2 for index in range(4)}
TRUE_MODEL = {"lengths": [0.4, 0.4], "masses": [1.25, 0.8], "kv": [4.0, 4.0]}


def rods(lengths, masses):
    """An edit that gives the plant uniform links."""
    inertias = [mass * length**2 / 12 for length, mass in zip(lengths, masses, strict=True)]
    return {"plant.parameters": {"lengths": lengths, "masses": masses, "inertias": inertias}}


class Score(NamedTuple):
    error_mm: float
    """The mean, over the reaches, of the hand's true error in their last tenth of a second."""
    settling_s: float
    """The median time from which it stays within 10 mm."""
    jacobian_percent: float
    """The learned Jacobian's mean error where the reaches end."""
    torque_noise: float


class Reaching:
    def __init__(self, preset="arm", edit=None, seed=0, camera=None, paper=False, **choices):
        self.rig = preset_rig(preset, edit)
        self.controller = Controller(build_adaptive(self.rig, paper=paper, **choices))
        self.design = Design(self.rig, paper, choices)
        self.bench = SimulatedRig(self.rig, seed=seed)
        self.controller.reset(self.bench.y, self.bench.applied)
        self._random = np.random.default_rng(seed)
        self._camera, self._ticks = camera, 0
        self._picture = self.bench.y[self.design.joints :]

    @property
    def arm(self):
        return self.bench.plant

    def fork(self):
        """A copy that goes on from here alone."""
        twin = Controller(self.controller.content)
        twin.restore(self.controller.snapshot()())
        return copy.deepcopy(self, {id(self.controller): twin})

    def change(self, **parameters):
        vars(self.arm).update(parameters)
        self.arm.advance(self.bench.applied, 0.0)
        return self

    def hold(self, target, seconds):
        rows = np.tile(target, (self.rig.ticks(seconds), 1))
        look = self._look if self._camera else None
        return simulate(self.bench, self.controller, rows, take_over=False, before_tick=look)

    def reach(self, count, seconds=3.0):
        errors, times, slopes, noises = np.transpose([self._reach(seconds) for _ in range(count)])
        return Score(1e3 * errors.mean(), np.median(times), 100 * slopes.mean(), noises.mean())

    def _reach(self, seconds):
        joints, last = self.design.joints, self.rig.ticks(0.1)
        posture = self._random.uniform(*POSTURES[joints])
        hand = self.arm.hand(posture)
        run = self.hold(posture if self.design.tracks_joints else hand, seconds)
        error = np.linalg.norm(run.truth[:, joints:] - hand, axis=1)
        astray = np.flatnonzero(error > SETTLED_M).max(initial=-1) + 1
        settling_s = np.inf if astray == len(error) else astray * self.rig.period_s
        slope_error = self._jacobian_error(run.truth[-1, :joints])
        return error[-last:].mean(), settling_s, slope_error, run.u[-last:].std(axis=0).max()

    def _jacobian_error(self, q):
        weights = self.controller.learned.get("learned.kinematics")
        if weights is None:
            return np.nan
        nudged = [self.arm.hand(q + nudge) for nudge in 1e-6 * np.eye(len(q))]
        true = np.subtract(nudged, self.arm.hand(q)).T / 1e-6
        form = form_of(self.design)
        return np.linalg.norm(form.jacobian(weights, form.functions(q)) - true) / np.linalg.norm(
            true
        )

    def _look(self, _, bench):
        joints = self.design.joints
        picture = self._camera.look(self._ticks * self.rig.period_s, bench.y[joints:])
        self._picture, self._ticks = picture or self._picture, self._ticks + 1
        bench.y = bench.y[:joints] + self._picture
