"""Programs under test, each behind a pseudo-terminal whose board we play ourselves."""

import contextlib
import os
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from looprig import build_controller, load_rig
from looprig.simulator.native import NativeEngine
from looprig.simulator.stack import Stack
from looprig.simulator.terminal import Terminal
from looprig_daemon import realtime
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.scaling import Clock, sample_scale
from tests.rigs import write_preset

PATIENCE_S = 0.2
FAST_RC = {"rate_hz": 1000, "delay_ticks": 2, "board.model": "native", "safety.hold_s": 0.1}
FIRMATA_SAMPLE = bytes([0xE0, 0x10, 0x04])


def aivi_sized(rig):
    """The first paper's 28-15-2 network, with its history kept in the graph."""
    random = np.random.default_rng(0)
    hidden, output = random.normal(size=(15, 28)), random.normal(size=(2, 15)) / 100

    def law(tick):
        newest = np.concatenate([tick.y, tick.applied])
        history = tick.state("history", seed=np.zeros(24))
        state = np.concatenate([newest, history])
        tick.store("history", state[:24])
        return output @ np.tanh(hidden @ state + hidden[:, :2] @ tick.r[0])

    return build_controller(rig, law)


def with_table(rig, megabytes):
    """A controller file of about that size, nearly all of it learned state."""

    def law(tick):
        tick.table("table", np.random.default_rng(0).normal(size=(100_000 * megabytes, 1)))
        return tick.applied

    return build_controller(rig, law)


def missed(before, after):
    """Commands that the daemon counted as late or never made, between two statuses."""
    names = ("late_commands", "missed_ticks")
    return sum(after["counters"][name] - before["counters"][name] for name in names)


class Subject:
    """`exchange` times one tick: from the sample entering the port to the answer leaving it."""

    def __init__(self, name):
        self.terminal = Terminal(Path(f"{name}.tty").absolute())
        self._poller = select.poll()
        self._poller.register(self.terminal.descriptor, select.POLLIN)

    def exchange(self):
        sample, descriptor = self.sample(), self.terminal.descriptor
        start = time.perf_counter()
        os.write(descriptor, sample)
        self._poller.poll(1000 * PATIENCE_S)
        elapsed = time.perf_counter() - start
        self.take(self.terminal.read(0))
        return elapsed

    def take(self, answer):
        """Gets the bytes that the subject sent."""


class Baseline(Subject):
    def __init__(self, name, *arguments):
        super().__init__(name)
        self._sample = encode(wire.Sample(9999, 10**5, 2, 0, 0, 0, [30000] * 2, [30000] * 2))
        if name == "firmata":
            self._sample = FIRMATA_SAMPLE
        program = Path(__file__).with_name("baselines.py")
        command = [sys.executable, program, name, self.terminal.link, *arguments]
        self._process = subprocess.Popen(command)
        self.pid = self._process.pid
        while not self.terminal.attached:
            self.terminal.read(0.01)
        time.sleep(1)
        self.terminal.read(0)

    def sample(self):
        return self._sample

    def close(self):
        self._process.kill()
        self._process.wait()
        self.terminal.close()


class Daemon(Subject):
    """The real daemon, recording, in control of the firmware core. The sensors stand still."""

    def __init__(self, name, preset, edit, make_controller):
        super().__init__(name)
        edit = {"name": name, "board.port": f"{name}.tty", **edit}
        rig = load_rig(write_preset(preset, Path(f"{name}.toml"), edit))
        self._engine = NativeEngine(len(rig.actuators))
        self._steps = Clock.of(rig).steps_per_tick
        self._counts = [
            0 if each.encoder else sample_scale(each).to_counts(np.mean(each.travel))
            for each in rig.sensors
        ]
        self.stack = Stack(Path(f"{name}.toml"))
        self.stack.start_daemon()
        self.controller = make_controller(rig)
        status = self.serving(lambda: self.stack.wait_until(lambda status: status["tick"]))
        self.pid = status["processes"]["loop"]
        self.serving(lambda: self.stack.client.load(self.controller))
        self.wake()

    def wake(self):
        self.serving(self._take_control)

    def _take_control(self):
        """The daemon gives up a board that has been silent while other subjects were starting."""
        time.sleep(0.5)
        self.stack.wait_until(lambda status: status["tick"])
        self.stack.client.arm()
        self.stack.wait_until(lambda status: status["mode"] == "control")

    def serving(self, job):
        """Keeps the board going while `job` talks to the daemon."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(job)
            while not result.done():
                self.terminal.write(self.sample())
                self.take(self.terminal.read(0.01))
                time.sleep(0.001)
            return result.result()

    @property
    def in_control(self):
        return self._engine.mode == wire.Mode.CONTROL

    def sample(self):
        self._engine.run(self._steps, self._counts)
        return self._engine.take_output()

    def take(self, answer):
        self._engine.receive(answer)

    def close(self):
        self.serving(self.stack.close)
        self.terminal.close()


@contextlib.contextmanager
def board_priority():
    realtime.raise_priority(realtime.LOOP_PRIORITY + 1)
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@contextlib.contextmanager
def same_cores_for(subjects):
    """Where the scheduler happens to put a subject would matter more than what it does."""
    cores = os.sched_getaffinity(0)
    pids = {0: min(cores)} | {subject.pid: max(cores) for subject in subjects}
    for pid, core in pids.items():
        os.sched_setaffinity(pid, {core})
    try:
        yield
    finally:
        for pid in pids:
            os.sched_setaffinity(pid, cores)


def interleave(subjects, ticks, block=100):
    """Each subject's turnarounds at 1 kHz in microseconds, taken in alternating blocks."""
    times = {name: [] for name in subjects}
    daemons = [each for each in subjects.values() if isinstance(each, Daemon)]
    if len(subjects) > 1:
        with ThreadPoolExecutor(len(daemons)) as pool:
            list(pool.map(Daemon.wake, daemons))
    with board_priority(), same_cores_for(subjects.values()):
        for _ in range(ticks // block):
            for name, subject in subjects.items():
                subject.take(subject.terminal.read(0))
                due = time.monotonic()
                for _ in range(block):
                    due = max(due + 0.001, time.monotonic())
                    time.sleep(max(0, due - time.monotonic()))
                    times[name].append(1e6 * subject.exchange())
    assert all(daemon.in_control for daemon in daemons)
    return {name: np.array(values) for name, values in times.items()}
