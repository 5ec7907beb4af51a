"""Serves a bench on a terminal, at wall-clock pace or in lock-step, with faults on the way."""

import math
import time
from collections import deque

from looprig.simulator import faults
from looprig.simulator.bench import Bench
from looprig.simulator.faults import Fault
from looprig.simulator.terminal import Terminal
from looprig.simulator.wire import ROUNDING_S, Wire
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.messages import Advance, Advanced

LONGEST_SLICE_S = 0.01
# After this computer stalls, simulated time slips. Catching up in a burst would make commands
# late in a way that no real board does.
SHORTEST_SHARE_OF_SLICE = 0.6
LONGEST_CATCH_UP_S = 0.05
LOCK_STEP_PATIENCE_S = 5.0
PROBE, ADVANCE = encode(Advance(0)), encode(Advance(1))
PROBED, ADVANCED = encode(Advanced(0)), encode(Advanced(1))


class Device:
    def __init__(self, bench: Bench, terminal: Terminal, seed: int = 0) -> None:
        self.bench, self.terminal = bench, terminal
        self._commands, self._samples = Wire("commands", seed), Wire("samples", seed)
        self._longest_slice = max(1, bench.clock.steps(LONGEST_SLICE_S))
        self._due = time.monotonic()
        self._injected: deque[Fault] = deque()
        self._scheduled: list[tuple[float, Fault]] = []
        self._active: list[Fault] = []
        self._deaf = False

    def inject(self, fault: Fault) -> None:
        """Any thread may call it."""
        self._injected.append(fault)

    def run_paced(self) -> None:
        while True:
            self._run_slice(listening=True)

    def run_lock_step(self) -> None:
        """Time passes when the daemon asks; and by the clock once a daemon has come and gone."""
        bench, held = self.bench, b""
        while True:
            by_the_clock = bench.powered and not self.terminal.attached
            held += self._read(0.0 if by_the_clock else 1.0)
            if by_the_clock and not self.terminal.attached:
                held = b""
                self._run_slice(listening=False)
            if PROBE in held:
                held = held.replace(PROBE, b"")
                self.terminal.write(b"\0" + PROBED)
            while ADVANCE in held:
                data, _, held = held.partition(ADVANCE)
                self._update_faults()
                self._to_board(data)
                bench.run(bench.steps_to_tick())
                output = self._from_board()
                if steps := self._steps_to_arrival(self._samples):
                    bench.run(steps)
                    output += self._from_board()
                # A damaged frame must not take the marker with it.
                output = output.rstrip(b"\0")
                self.terminal.write(output + b"\0" + ADVANCED, LOCK_STEP_PATIENCE_S)

    def _run_slice(self, *, listening: bool) -> None:
        bench = self.bench
        self._update_faults()
        self._to_board(b"")
        arrivals = filter(None, map(self._steps_to_arrival, (self._samples, self._commands)))
        steps = min(bench.steps_to_tick(), self._longest_slice, *arrivals)
        slice_s, now = steps * bench.clock.step_s, time.monotonic()
        self._due = max(self._due + slice_s, now - LONGEST_CATCH_UP_S)
        until = max(self._due, now + SHORTEST_SHARE_OF_SLICE * slice_s)
        while (left_s := until - time.monotonic()) > 0:
            if self._deaf or not listening:
                time.sleep(left_s)
            elif data := self._read(left_s):
                self._to_board(data)
                self.terminal.write(self._from_board())
        bench.run(min(steps, bench.steps_to_tick()))
        self.terminal.write(self._from_board())

    def _steps_to_arrival(self, wire: Wire) -> int:
        """If held bytes are due before the next tick; otherwise 0."""
        if (arrival_s := wire.next_arrival_s) is None:
            return 0
        steps = math.ceil((arrival_s - self.bench.time_s - ROUNDING_S) / self.bench.clock.step_s)
        return steps if 0 < steps < self.bench.steps_to_tick() else 0

    def _read(self, timeout_s: float) -> bytes:
        was_attached = self.terminal.attached
        data = self.terminal.read(timeout_s)
        if self.terminal.attached and not was_attached:
            self.bench.engine.on_port_opened()
        return data

    def _to_board(self, data: bytes) -> None:
        arrived = self._commands.carry(data, self.bench.time_s, self._active)
        if arrived and not self._deaf:
            self.bench.engine.receive(arrived)

    def _from_board(self) -> bytes:
        return self._samples.carry(self.bench.engine.take_output(), self.bench.time_s, self._active)

    def _update_faults(self) -> None:
        if not (self._injected or self._scheduled):
            return
        now_s = self.bench.time_s
        while self._injected:
            fault = self._injected.popleft()
            self._scheduled.append((now_s + fault.at - ROUNDING_S, fault))
        before = self._active
        # Each is active once at least, however short it is.
        self._scheduled = [
            (start_s, fault)
            for start_s, fault in self._scheduled
            if now_s < start_s + fault.duration_s or not _among(fault, before)
        ]
        self._active = [fault for start_s, fault in self._scheduled if start_s <= now_s]
        begun = [fault for fault in self._active if not _among(fault, before)]
        if begun or len(before) != len(self._active):
            self._apply(begun)

    def _apply(self, begun: list[Fault]) -> None:
        bench, kinds = self.bench, set(map(type, self._active))
        for fault in begun:
            if isinstance(fault, faults.Reset | faults.Unplug):
                bench.reset_board()
            elif isinstance(fault, faults.Hang):
                bench.engine.hang()
            if isinstance(fault, faults.Reset | faults.Hang):
                fault.duration_s = ROUNDING_S
        self._deaf = faults.Deaf in kinds
        self.terminal.set_plugged(faults.Unplug not in kinds)
        bench.suffer(self._active)


def _among(fault: Fault, others: list[Fault]) -> bool:
    return any(fault is other for other in others)
