"""A Gymnasium environment over any simulated rig, with the board's converters and delay."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from looprig_models.importing.actions import Actions
from looprig_models.importing.observation import Observation, usual_terms
from looprig_models.plants import Plant
from looprig_models.runtime.arrays import Floats, as_rows
from looprig_models.simulation import SimulatedRig
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig, load_rig

try:
    import gymnasium
except ModuleNotFoundError:
    raise ImportError("looprig.gym needs Gymnasium. Run `pip install gymnasium`.") from None

Vector = NDArray[np.float32]
Info = dict[str, Any]
SETPOINTS = 4
SETPOINT_REACH = 0.25
ROUGH_SHARE = 0.1


class RigEnv(gymnasium.Env[Vector, Vector]):
    """Actions run from -1 to 1 over each actuator's limits. A sensor past its limits terminates.

    `observe` takes the terms of `looprig import`. `target` has a row for each tick of an episode,
    or makes such rows from a random generator; by default it visits random set-points. `reward`
    is given each step's info. `plant` makes a new plant for each episode, from that generator.
    """

    def __init__(
        self,
        rig: Rig | Path | str = "rig.toml",
        *,
        observe: Sequence[str] | str | None = None,
        target: ArrayLike | Callable[[np.random.Generator], ArrayLike] | None = None,
        reward: Callable[[Info], float] | None = None,
        plant: Callable[[np.random.Generator], Plant] | None = None,
    ) -> None:
        self.rig = rig = rig if isinstance(rig, Rig) else load_rig(Path(rig))
        self._observation = Observation(rig, observe or usual_terms(rig))
        self._actions = Actions(rig, "normalised")
        self._target, self._reward, self._make_plant = target, reward or self._closeness, plant
        self._limits = [(i, *each.limits) for i, each in enumerate(rig.sensors) if each.limits]
        self._tracked = np.array(rig.tracked_indices)
        self._rough_errors = ROUGH_SHARE * np.array([sensor.span for sensor in rig.tracked])
        largest = float(np.finfo(np.float32).max)
        self.observation_space = gymnasium.spaces.Box(-largest, largest, (self._observation.size,))
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (len(rig.actuators),))
        self._episode: _Episode | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Vector, Info]:
        super().reset(seed=seed)
        random = self.np_random
        plant = self._make_plant(random) if self._make_plant else None
        bench = SimulatedRig(self.rig, plant, seed=int(random.integers(2**32)))
        self._episode = _Episode(self.rig, bench, self._rows(bench), self._observation.preview)
        return self._look(self._episode)

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, Info]:
        if (episode := self._episode) is None:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        # Plain floats, since on a handful of values numpy's calls would cost more than the plant.
        values = np.asarray(action, float).ravel().tolist()
        if len(values) != len(self.rig.actuators) or not math.isfinite(sum(values)):
            raise InputError(f"An action is {len(self.rig.actuators)} finite values, not {action}.")
        clipped = [min(max(value, -1.0), 1.0) for value in values]
        episode.advance(self._actions.command(np.array(clipped)))
        seen, info = self._look(episode)
        y = episode.bench.y
        terminated = any(not low <= y[index] <= high for index, low, high in self._limits)
        return seen, float(self._reward(info)), terminated, episode.is_over, info

    def _look(self, episode: "_Episode") -> tuple[Vector, Info]:
        target = episode.r[0].copy()
        error = target - episode.y.take(self._tracked)
        info = {"sensors": episode.y, "applied": episode.applied, "target": target, "error": error}
        return self._observation.at(episode).astype(np.float32), info

    def _closeness(self, info: Info) -> float:
        """From 0 to 1. Were it negative, ending the episode at a limit would pay."""
        errors = (info["error"] / self._rough_errors).tolist()
        return sum([math.exp(-abs(error)) for error in errors]) / len(errors)

    def _rows(self, bench: SimulatedRig) -> Floats:
        if self._target is None:
            return _random_setpoints(self.rig, bench.y, self.np_random)
        given = self._target(self.np_random) if callable(self._target) else self._target
        return as_rows(given, "target", self.rig.tracked_names)


class _Episode:
    """Holds as arrays what a `Tick` holds as signals."""

    def __init__(self, rig: Rig, bench: SimulatedRig, target: Floats, preview: int) -> None:
        self.bench = bench
        self._rows = np.pad(target, ((0, 1 + preview), (0, 0)), mode="edge")
        self._tick, self._ticks, self._preview = 0, len(target), preview
        self._kept: dict[str, Floats] = {}
        self.pending: Floats = np.tile(bench.applied, (rig.delay_ticks, 1))
        self._measure()

    @property
    def is_over(self) -> bool:
        return self._tick == self._ticks

    def advance(self, command: Floats) -> None:
        self.bench.step(command.tolist())
        self.pending = np.concatenate([self.pending, command[None]])[1:]
        self._tick = min(self._tick + 1, self._ticks)
        self._measure()

    def state(self, name: str, seed: Floats) -> Floats:
        return self._kept.get(name, seed)

    def store(self, name: str, value: Floats) -> None:
        self._kept[name] = value

    def _measure(self) -> None:
        self.y, self.applied = np.array(self.bench.y), np.array(self.bench.applied)
        self.r = self._rows[self._tick : self._tick + 1 + self._preview]


def _random_setpoints(rig: Rig, y: list[float], random: np.random.Generator) -> Floats:
    """Ramps at the rig's pace to set-points near the start, with a rest at each."""
    crossing_s = max(sensor.span / rig.max_rate(sensor) for sensor in rig.tracked)
    leg_s = 2 * crossing_s
    times = np.arange(SETPOINTS * rig.ticks(leg_s)) * rig.period_s
    corners_s = np.add.outer(np.arange(SETPOINTS), [0, SETPOINT_REACH]).ravel() * leg_s
    columns = []
    for sensor, index in zip(rig.tracked, rig.tracked_indices, strict=True):
        reach, margin = SETPOINT_REACH * sensor.span, ROUGH_SHARE * sensor.span
        inner = sensor.travel[0] + margin, sensor.travel[1] - margin
        low, high = np.clip([y[index] - reach, y[index] + reach], *inner)
        levels = np.repeat([y[index], *random.uniform(low, high, SETPOINTS)], 2)[1:-1]
        columns.append(np.interp(times, corners_s, levels))
    return np.column_stack(columns)


gymnasium.register("looprig/Rig-v0", entry_point="looprig.gym:RigEnv")
