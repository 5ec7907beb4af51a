"""The default rotational controller. docs/rotational.md lists how it departs from the paper.

deformed = features(path) @ weights + heaviness * feedback
effort = bias(state) + inertia(state) @ deformed

Accelerations here are shares of each axis's reach. Each tick prepares the next one's command, so
the law counts a tick more of delay than the rig has.
"""

from typing import Any

import numpy as np

from looprig_models.graph import Parts, Prepared, Tick, build_controller
from looprig_models.log import Log
from looprig_models.rotational.features import Features
from looprig_models.rotational.feedback import Feedback
from looprig_models.rotational.learning import Learning
from looprig_models.rotational.linear_core import Gate, LinearCore, Step
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.nominal import Nominal, nominal_model
from looprig_models.rotational.path import PathFit
from looprig_models.rotational.scales import Scales
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

HORIZON = 0.7
"""In units of 1 / bandwidth."""
LIGHTEST, HEAVIEST = 0.4, 2.0
"""How far the learned inertia may scale the feedback. The loop stands that much if it is wrong.
Coupled axes are never scaled up: moving against each other, they are lighter than either is."""
CORNER = 0.017
"""A bend in the window beyond this share of reach times horizon squared is meant, not rough."""
CORNER_MEMORY = 0.3
"""As a share of the horizon."""


def build_rotational(rig: Rig, *, log: Log | None = None, adaptive: bool = True) -> bytes:
    """`log` fills the grid in place of the rig file's model."""
    mechanism = Mechanism(rig)
    nominal = nominal_model(mechanism, log)
    law = Law(mechanism, nominal, adaptive)
    origin = {"model": nominal.source, "bandwidth": law.scales.bandwidth, "adaptive": adaptive}
    return build_controller(rig, law, kind="rotational", preview=law.fit.preview, origin=origin)


class Law:
    def __init__(self, mechanism: Mechanism, nominal: Nominal, adaptive: bool) -> None:
        self._mechanism, self._nominal, self._adaptive = mechanism, nominal, adaptive
        rig, self._axes = mechanism.rig, len(mechanism.controlled)
        self.scales = scales = Scales(mechanism, nominal.central_inertia(mechanism))
        delay_ticks = rig.delay_ticks + 1
        self.fit = PathFit(rig, HORIZON / scales.bandwidth, lead=delay_ticks + 1)
        self._feedback = Feedback(mechanism, scales, delay_ticks)
        self._features = Features(mechanism, scales)
        self._learning = Learning(scales, delay_ticks, self._features.nominal)

    def __call__(self, tick: Tick) -> Prepared:
        inputs = {"summary": self.fit.taps @ tick.r, "y": tick.y, "applied": tick.applied}
        core = LinearCore(tick, self._start, self._advance, **inputs)
        parts = core.outputs

        features = self._features.values(parts["slopes"], parts["phases"])
        nominal = self._features.nominal
        weights = tick.learned("weights", nominal) if self._adaptive else nominal
        heaviest = HEAVIEST if self._axes == 1 else 1.0
        heaviness = np.clip(weights[np.diag_indices(self._axes)], LIGHTEST, heaviest)
        deformed = features @ weights + heaviness * (parts["correction"] + core.gate("firm_extra"))
        bias, inertia, mobility = self._soft_model(parts["share"])
        effort = bias + self._times(inertia, deformed)
        command = np.where(tick.reset, tick.applied, effort)

        misfit = np.zeros(self._axes)
        if self._adaptive:
            misfit = self._learning.update(tick, parts, features, weights, heaviness)
        excess = self._times(mobility, parts["excess_effort"])
        kick = self._times(mobility, command - effort)
        core.store(
            command=command,
            deformed=deformed,
            first=kick,
            misfit=misfit,
            excess=excess,
            felt_excess=excess / heaviness,
            kick=kick / heaviness,
        )
        return Prepared(command)

    def _start(self, summary: Floats, y: Floats, applied: Floats) -> Parts:
        fit, path = self.fit, self.fit.start(summary, 0)
        return {
            **self._feedback.start(y[self._mechanism.sensor_indices], path),
            **self._learning.start(y[self._mechanism.rig.tracked_indices], path),
            "last_path": fit.start(summary, fit.lead - 2)[:2],
            "path": fit.start(summary, fit.lead - 1),
            "next_path": fit.start(summary, fit.lead),
            "sharpening": 0 * path,
            "bend_squares": 0 * fit.bends(summary),
            "bend_level": np.zeros(self._axes),
            "commands": np.tile(applied, (fit.lead - 1, 1)),
            "command": applied,
        }

    def _advance(self, kept: Parts, summary: Floats, y: Floats, applied: Floats) -> Step:
        mechanism, rig = self._mechanism, self._mechanism.rig
        path, next_path = kept["path"], kept["next_path"] + kept["sharpening"]
        _, acceleration, jerk = (next_path - path) * rig.rate_hz
        step = (
            self._feedback.advance(
                kept, y[mechanism.sensor_indices], kept["last_path"], acceleration
            )
            .merged(self._learning.advance(kept, y[rig.tracked_indices], acceleration))
            .merged(self._advance_path(kept, next_path, summary))
        )
        commands = np.vstack([kept["commands"], kept["command"]])
        step.carried.update(commands=commands[1:], last_path=path[:2])
        step.outputs.update(
            self._features.arguments(np.vstack([(path + next_path)[:2] / 2, acceleration, jerk])),
            share=mechanism.grid.share(step.outputs.pop("motion")),
            excess_effort=applied - commands[0],
        )
        return step

    def _advance_path(self, kept: Parts, path: Floats, summary: Floats) -> Step:
        """The smooth fit, giving way to the sharp one where the reference has a real corner."""
        fit = self.fit
        share = self._mechanism.rig.period_s / (CORNER_MEMORY * fit.horizon_s)
        level = kept["bend_level"] + share * (kept["bend_squares"].sum(axis=0) - kept["bend_level"])
        smooth = fit.smooth(path, summary)
        return Step(
            carried={"path": path, "next_path": smooth, "bend_level": level},
            gates={"sharpening": Gate(fit.sharp(path, summary) - smooth, level - 0.5)},
            squares={
                "bend_squares": fit.bends(summary) / (CORNER * self.scales.reach * fit.horizon_s**2)
            },
            outputs={},
        )

    def _soft_model(self, share: Any) -> Any:
        """The bias, the inertia and its inverse, interpolated and flat."""
        grid, axes, uniform = self._mechanism.grid, self._axes, self._nominal.uniform
        if not uniform:
            grid.check_size(axes + 2 * axes**2)
        states = grid.low[None] if uniform else grid.nodes()
        bias, inertia = self._nominal.terms(states, axes)
        terms = (bias, inertia * self.scales.reach, np.linalg.inv(inertia * self.scales.reach))
        table = np.hstack([term.reshape(len(states), -1) for term in terms])
        if uniform:
            return np.split(table[0], [axes, axes + axes**2])
        rows, weights = grid.corners(share)
        return np.split(weights @ share.constant(table)[rows], [axes, axes + axes**2])

    def _times(self, matrix: Any, vector: Any) -> Any:
        return matrix * vector if self._axes == 1 else matrix.reshape(self._axes, -1) @ vector
