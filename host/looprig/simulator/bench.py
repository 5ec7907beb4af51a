"""An engine wired to a plant: the board and the rig, with no port and no wall clock."""

import csv
from collections.abc import Callable, Sequence
from typing import TextIO

from looprig.simulator.engine import Engine
from looprig.simulator.faults import Emergency, Fault, Load, Reverse, Stuck
from looprig.spreadsheet import spreadsheet_text
from looprig_models.plants import Plant
from looprig_models.simulation import Converters
from looprig_protocol.recording import MODE_NAMES
from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import Mode
from looprig_protocol.serial.scaling import Clock, duty_scale, wrap_int32

FALLBACK = int(Mode.FALLBACK)


class Bench:
    """The rig's power comes on when a board first drives it; until then it rests."""

    def __init__(
        self,
        rig: Rig,
        engine: Engine,
        plant: Plant,
        seed: int = 0,
        trace: TextIO | None = None,
        first_count: int = 0,
    ) -> None:
        self.rig, self.engine, self.plant = rig, engine, plant
        self.clock = Clock.of(rig)
        self.steps = 0
        self._converters = Converters(rig, seed)
        self._scales = [duty_scale(actuator) for actuator in rig.actuators]
        self._fallback_steps = max(1, self.clock.steps(plant.step_s))
        self.powered = False
        self._first_count = first_count
        self._miswired: list[Load | Reverse] = []
        self._stuck: dict[int, float] = {}
        self.measured = list(plant.outputs())
        """Every sensor with its noise, before the converters."""
        self.watchers: list[Callable[[], None]] = []
        """Each is called whenever time has passed."""
        self._count_afresh()
        self._trace = csv.writer(trace, lineterminator="\n") if trace else None
        if self._trace:
            self._trace.writerow(["t", "mode", *map(spreadsheet_text, rig.actuator_names)])

    @property
    def time_s(self) -> float:
        return self.steps * self.clock.step_s

    def reset_board(self) -> None:
        self.engine.reset()
        self._count_afresh()

    def suffer(self, faults: Sequence[Fault]) -> None:
        """Takes all the faults that are active now."""
        self._miswired = [fault for fault in faults if isinstance(fault, Load | Reverse)]
        self._stuck = {}
        for fault in faults:
            if isinstance(fault, Stuck):
                index = self.rig.sensor_names.index(fault.sensor)
                self._stuck[index] = self.measured[index] if fault.value is None else fault.value
        self.engine.emergency_stop = any(isinstance(fault, Emergency) for fault in faults)

    def run(self, steps: int) -> None:
        """Runs in pieces over which the outputs stand still, or nearly so under the fallback."""
        engine = self.engine
        while steps:
            piece = min(steps, self.steps_to_tick())
            mode, inputs = engine.mode, self.plant_inputs()
            if mode == FALLBACK:
                piece = min(piece, self._fallback_steps)
            if self._trace:
                values = (f"{value:.9g}" for value in inputs)
                self._trace.writerow([f"{self.time_s:.6f}", MODE_NAMES[mode], *values])
            if self.powered:
                if engine.phase == 0:
                    self.plant.on_tick()
                self.advance_plant(inputs, piece * self.clock.step_s)
            engine.run(piece, self.counts())
            self.steps += piece
            steps -= piece
        for watcher in self.watchers:
            watcher()

    def steps_to_tick(self) -> int:
        return self.clock.steps_per_tick - self.engine.phase % self.clock.steps_per_tick

    def plant_inputs(self) -> list[float]:
        duties, actuators = self.engine.duties, self.rig.actuators
        if duties is not None:
            self.powered = True
            scaled = zip(duties, self._scales, strict=True)
            return [round(offset + gain * duty, 12) for duty, (offset, gain) in scaled]
        return [each.unpowered_value if self.powered else each.safe_value for each in actuators]

    def advance_plant(self, inputs: list[float], duration_s: float) -> None:
        for fault in self._miswired:
            index = self.rig.actuator_names.index(fault.actuator)
            mirrored = sum(self.rig.actuators[index].range) - inputs[index]
            inputs[index] = inputs[index] + fault.value if isinstance(fault, Load) else mirrored
        self._converters.advance(self.plant, inputs, duration_s)
        self.measured = self._converters.add_noise(self.plant.outputs())
        for index, value in self._stuck.items():
            self.measured[index] = value

    def counts(self) -> list[int]:
        counts = self._converters.counts(self.measured)
        for channel, origin in self._encoder_origins:
            counts[channel] = wrap_int32(counts[channel] - origin)
        return counts

    def _count_afresh(self) -> None:
        """An encoder counts from wherever it is when the board starts."""
        counts = self._converters.counts(self.plant.outputs())
        self._encoder_origins = [
            (channel, counts[channel] - self._first_count)
            for channel, sensor in enumerate(self.rig.board_sensors)
            if sensor.encoder
        ]
