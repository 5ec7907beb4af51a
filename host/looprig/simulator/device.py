"""Serves a bench on a terminal, at wall-clock pace or in lock-step."""

import time

from looprig.simulator.bench import Bench
from looprig.simulator.terminal import Terminal
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.messages import Advance, Advanced

LONGEST_SLICE_S = 0.01
# After this computer stalls, simulated time slips. Catching up in a burst would make commands
# late in a way that no real board does.
SHORTEST_SHARE_OF_SLICE = 0.6
LONGEST_CATCH_UP_S = 0.05
PROBE, ADVANCE = encode(Advance(0)), encode(Advance(1))
PROBED, ADVANCED = encode(Advanced(0)), encode(Advanced(1))


class Device:
    def __init__(self, bench: Bench, terminal: Terminal) -> None:
        self.bench, self.terminal = bench, terminal
        self._longest_slice = max(1, bench.clock.steps(LONGEST_SLICE_S))
        self._due = time.monotonic()

    def run_paced(self) -> None:
        while True:
            self._run_slice()

    def run_lock_step(self) -> None:
        """Time passes when the daemon asks; and by the clock once a daemon has come and gone."""
        bench, held = self.bench, b""
        while True:
            if not self.terminal.attached and bench.powered:
                held = b""
                self._run_slice()
                continue
            held += self._read(1.0)
            if PROBE in held:
                held = held.replace(PROBE, b"")
                self.terminal.write(b"\0" + PROBED)
            while ADVANCE in held:
                data, _, held = held.partition(ADVANCE)
                self._to_board(data)
                bench.run(bench.steps_to_tick())
                self.terminal.write(self._from_board() + ADVANCED)

    def _run_slice(self) -> None:
        bench = self.bench
        steps = min(bench.steps_to_tick(), self._longest_slice)
        slice_s, now = steps * bench.clock.step_s, time.monotonic()
        self._due = max(self._due + slice_s, now - LONGEST_CATCH_UP_S)
        until = max(self._due, now + SHORTEST_SHARE_OF_SLICE * slice_s)
        while (left_s := until - time.monotonic()) > 0:
            if data := self._read(left_s):
                self._to_board(data)
                self.terminal.write(self._from_board())
        bench.run(min(steps, bench.steps_to_tick()))
        self.terminal.write(self._from_board())

    def _read(self, timeout_s: float) -> bytes:
        was_attached = self.terminal.attached
        data = self.terminal.read(timeout_s)
        if self.terminal.attached and not was_attached:
            self.bench.engine.on_port_opened()
        return data

    def _to_board(self, data: bytes) -> None:
        self.bench.engine.receive(data)

    def _from_board(self) -> bytes:
        return self.bench.engine.take_output()
