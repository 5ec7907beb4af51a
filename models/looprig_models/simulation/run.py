"""The one way to run a plant under a controller without a board."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from looprig_models.plants import Plant, load_plant
from looprig_models.runtime import Controller
from looprig_models.runtime.arrays import Floats, as_rows
from looprig_models.simulation.converters import Converters
from looprig_protocol.rig import Rig
from looprig_protocol.serial.readings import Readings


class SimulatedRig:
    """A plant behind the board's converters, limits and delay."""

    def __init__(
        self,
        rig: Rig,
        plant: Plant | None = None,
        seed: int = 0,
        initial_u: Sequence[float] | None = None,
    ) -> None:
        self.plant = plant or load_plant(rig)
        self._period_s = rig.period_s
        self._bounds = [actuator.bounds for actuator in rig.actuators]
        self._outside = [index for index, sensor in enumerate(rig.sensors) if sensor.outside]
        self._converters = Converters(rig, seed)
        self._readings = Readings(rig)
        safe = [actuator.safe_value for actuator in rig.actuators]
        self.applied = safe if initial_u is None else list(initial_u)
        """What the actuators had over the last tick."""
        self._on_the_way = deque([self.applied] * rig.delay_ticks)
        self.y = self._measure()
        """The sensors at this tick."""

    def step(self, command: Sequence[float], load: Sequence[float] | None = None) -> None:
        """One tick. `load` adds to the plant's input, unseen by the board."""
        self._on_the_way.append(
            [min(max(u, low), high) for u, (low, high) in zip(command, self._bounds, strict=True)]
        )
        u = self.applied = self._on_the_way.popleft()
        if load is not None:
            u = [value + extra for value, extra in zip(u, load, strict=True)]
        self.plant.on_tick()
        self._converters.advance(self.plant, u, self._period_s)
        self.y = self._measure()

    def _measure(self) -> list[float]:
        noisy = self._converters.add_noise(self.plant.outputs())
        values = self._readings.update(self._converters.sample_counts(noisy)).copy()
        for index in self._outside:
            values[index] = noisy[index]
        return values


class Run(NamedTuple):
    """One row for each tick."""

    y: Floats
    """The sensors."""
    u: Floats
    """The actuators, in force from this tick to the next."""
    truth: Floats
    """The plant's outputs, without noise."""


def simulate(
    rig: Rig | SimulatedRig,
    controller: Controller,
    reference: ArrayLike,
    *,
    seed: int = 0,
    excitation: Floats | None = None,
    load: Floats | None = None,
    before_tick: Callable[[int, SimulatedRig], None] | None = None,
    take_over: bool = True,
) -> Run:
    """Follows `reference`, which has a row for each tick.

    `excitation` adds to the commands and `load` to the plant's inputs. `before_tick` may change
    the plant or the measurement. With `take_over` false, an earlier run on `rig` goes on.
    """
    bench = rig if isinstance(rig, SimulatedRig) else SimulatedRig(rig, seed=seed)
    reference = as_rows(reference, "reference", controller.description.tracked)
    padded = np.pad(reference, ((0, controller.preview), (0, 0)), mode="edge")
    low, high = np.transpose(controller.description.bounds)
    loads = [None] * len(reference) if load is None else load.tolist()
    if take_over:
        controller.reset(bench.y, bench.applied)
    y, u, truth = [], [], []
    for tick in range(len(reference)):
        if before_tick:
            before_tick(tick, bench)
        y.append(bench.y)
        truth.append(tuple(bench.plant.outputs()))
        controller.window[:] = padded[tick : tick + 1 + controller.preview]
        command = controller.compute(bench.y, bench.applied)
        if excitation is not None:
            command = np.clip(command + excitation[tick], low, high).tolist()
        controller.commit(command)
        bench.step(command, loads[tick])
        u.append(bench.applied)
    return Run(np.array(y), np.array(u), np.array(truth))
