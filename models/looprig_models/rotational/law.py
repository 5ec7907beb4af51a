"""The default rotational controller. docs/rotational.md lists how it departs from the paper."""

from typing import Any

import numpy as np

from looprig_models.graph import Packing, Parts, Tick, build_controller, fuse
from looprig_models.log import Log
from looprig_models.rotational.features import Features
from looprig_models.rotational.feedback import Feedback
from looprig_models.rotational.learning import seen_through, update_weights
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.nominal import Nominal, nominal_model
from looprig_models.rotational.observer import SPEED
from looprig_models.rotational.path import PathFit
from looprig_protocol.rig import Rig

HORIZON = 0.7
MEMORY = 20.0
"""Both in units of 1 / bandwidth."""
UNEXPLAINED = 0.003
"""The share of the reach that the features are expected to leave."""
HEAVINESS = (0.4, 2.0)
"""How far the learned inertia may scale the feedback. The loop stands that much if it is wrong."""
CORNER = 0.015
"""A bend in the window beyond this share of reach times horizon squared is meant, not rough."""


def build_rotational(rig: Rig, *, log: Log | None = None, adaptive: bool = True) -> bytes:
    """`log` fills the grid in place of the rig file's model."""
    mechanism = Mechanism(rig)
    nominal = nominal_model(mechanism, log)
    law = Law(mechanism, nominal, adaptive)
    origin = {"model": nominal.source, "bandwidth": law.bandwidth, "adaptive": adaptive}
    return build_controller(rig, law, kind="rotational", preview=law.fit.preview, origin=origin)


class Law:
    def __init__(self, mechanism: Mechanism, nominal: Nominal, adaptive: bool) -> None:
        self._mechanism, self._nominal, self._adaptive = mechanism, nominal, adaptive
        self._axes = len(mechanism.controlled)
        inertia = nominal.central_inertia(mechanism)
        self._reach = mechanism.reach(inertia)
        self.bandwidth = mechanism.bandwidth(inertia)
        horizon_s = mechanism.settings.preview_s or HORIZON / self.bandwidth
        self.fit = PathFit(mechanism.rig, horizon_s, lead=mechanism.rig.delay_ticks + 1)
        self._feedback = Feedback(mechanism, self.bandwidth, self._reach)
        self._features = Features(mechanism, self._reach)
        self._pace = self.bandwidth * mechanism.rig.period_s

    def __call__(self, tick: Tick) -> Any:
        inputs = {"summary": self.fit.taps @ tick.r, "y": tick.y, "applied": tick.applied}
        parts = self._linear_step(tick, inputs)

        features = self._features.values(parts["slopes"], parts["phases"])
        nominal = self._features.nominal
        weights = tick.learned("weights", nominal) if self._adaptive else nominal
        forward = features @ weights
        diagonal = np.arange(self._axes)
        heaviness = np.clip(weights[diagonal, diagonal] / nominal[diagonal, diagonal], *HEAVINESS)
        bias, inertia, mobility = self._soft_model(parts["share"])
        effort = bias + self._times(inertia, forward + heaviness * parts["correction"])
        command = np.where(tick.reset, tick.applied, effort)

        to_store = self._feedback.nonlinear(parts) | {
            "sharpening": np.clip(parts["sharpness"], 0, 1) * parts["sharp_extra"],
            "bend_squares": parts["bends"] * parts["bends"],
            "shortfall": self._times(mobility, parts["lacking"]) / heaviness,
            # On taking over, the deformation jumps to whatever explains the present effort.
            "kick": self._times(mobility, command - effort) / heaviness,
            "command": command,
        }
        tick.store("state", np.concatenate([parts["carried"], self._fresh.pack(to_store)]))

        if self._adaptive:
            observer = self._feedback.observers["learning"]
            filtered = seen_through(observer, tick, np.concatenate([features, forward]))
            seen, fed = np.split(filtered, [len(features)])
            error = heaviness * parts["deformation"] + fed - seen @ weights
            update_weights(tick, weights, seen, error, parts["variance"], self._pace / MEMORY)
        return command

    def _linear_step(self, tick: Tick, inputs: Parts) -> Parts:
        axes = self._axes
        sizes = {"squares": 2, "sharpening": 3, "bend_squares": 2}
        names = ["quiet_correction", "firm_extra", "shortfall", "kick", "command", *sizes]
        fresh = {name: np.zeros(sizes.get(name, 1) * axes) for name in names}
        self._fresh = Packing(fresh)
        carried = Packing(self._start(**{name: each.example for name, each in inputs.items()}))

        def seed(**values: Any) -> Parts:
            extra = self._fresh.pack(fresh | {"command": values["applied"]})
            return {"state": np.append(carried.pack(self._start(**values)), extra)}

        def step(state: Any, **values: Any) -> Parts:
            kept = carried.unpack(state[: carried.size]) | self._fresh.unpack(state[carried.size :])
            following, parts = self._advance(kept, **values)
            return {"carried": carried.pack(following)} | parts

        state = tick.state("state", seed=fuse(seed, **inputs)["state"])
        return fuse(step, state=state, **inputs)

    def _start(self, summary: Any, y: Any, applied: Any) -> Parts:
        fit = self.fit
        return self._feedback.start(y[self._mechanism.sensor_indices], fit.start(summary, 0)) | {
            "path": fit.start(summary, fit.lead - 1),
            "next_path": fit.start(summary, fit.lead),
            "bend_level": 0 * applied,
            "commands": np.tile(applied, (fit.lead - 1, 1)),
        }

    def _advance(self, kept: Parts, summary: Any, y: Any, applied: Any) -> tuple[Parts, Parts]:
        fit, mechanism = self.fit, self._mechanism
        path, next_path = kept["path"], kept["next_path"] + kept["sharpening"].reshape(3, -1)
        middle = (path + next_path) / 2
        middle[2] = (next_path[SPEED] - path[SPEED]) * mechanism.rig.rate_hz
        state, parts = self._feedback.advance(kept, y[mechanism.sensor_indices], path, middle[2])

        smooth = fit.smooth(next_path, summary)
        bend = kept["bend_squares"].reshape(2, -1).sum(axis=0)
        bend_level = bend + np.exp(-5 * self._pace) * (kept["bend_level"] - bend)
        commands = np.vstack([kept["commands"], kept["command"]])
        state |= {
            "path": next_path,
            "next_path": smooth,
            "bend_level": bend_level,
            "commands": commands[1:],
        }
        return state, self._features.arguments(middle) | {
            "share": mechanism.grid.share(parts.pop("motion")),
            "variance": UNEXPLAINED**2 / self._pace * parts.pop("doubt"),
            "bends": np.ravel(fit.bends(summary) / (CORNER * self._reach * fit.horizon_s**2)),
            "sharpness": np.tile(bend_level - 0.5, 3),
            "sharp_extra": np.ravel(fit.sharp(next_path, summary) - smooth),
            "lacking": applied - commands[0],
        } | parts

    def _soft_model(self, share: Any) -> Any:
        grid, axes = self._mechanism.grid, self._axes
        if not self._nominal.uniform:
            grid.check_size(axes + 2 * axes**2)
        states = grid.low[None] if self._nominal.uniform else grid.nodes()
        bias, inertia = self._nominal.terms(states, axes)
        terms = (bias, inertia, np.linalg.inv(inertia))
        table = np.hstack([term.reshape(len(states), -1) for term in terms])
        if self._nominal.uniform:
            return np.split(table[0], [axes, axes + axes**2])
        rows, weights = grid.corners(share)
        return np.split(weights @ share.constant(table)[rows], [axes, axes + axes**2])

    def _times(self, matrix: Any, vector: Any) -> Any:
        return matrix * vector if self._axes == 1 else matrix.reshape(self._axes, -1) @ vector
