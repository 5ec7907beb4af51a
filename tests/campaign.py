"""Random fault sequences against the real daemon in lock-step. Run as: campaign SEQUENCES [SEED].

The simulated board runs in this process, so that a witness can check every tick at its pins.
"""

import contextlib
import random
import sys
import threading
from pathlib import Path

import msgspec
import numpy as np
from cobs import cobs

from looprig import LooprigError, load_rig
from looprig.simulator.bench import Bench
from looprig.simulator.device import Device
from looprig.simulator.faults import parse_fault
from looprig.simulator.native import NativeEngine
from looprig.simulator.stack import Stack
from looprig.simulator.terminal import Terminal
from looprig_models.pid import build_pid
from looprig_models.plants import load_plant
from looprig_protocol.serial.messages import ARMED, Command, Follow, Mode
from looprig_protocol.serial.scaling import duty_scale
from tests.bench.scoring import private_folders
from tests.observing import read_messages, recordings_of, unaccounted_ticks
from tests.rigs import write_preset

RIG = {
    "board.model": "native",
    "rate_hz": 50,
    "safety.hold_s": 0.1,
    "safety.host_timeout_s": 0.6,
    "actuator.0.limits": [-0.3, 0.25],
    "actuator.1.safe": 0.1,
    "sensor.0.limits": [-2.45, 2.45],
    "recording.rotate_mb": 1.0,
}
SEQUENCES_PER_DAEMON = 250
FRESH_TICKS = 5
decode_answer = msgspec.msgpack.Decoder(Command | Follow).decode


def answers_in(data):
    for frame in data.split(b"\0"):
        with contextlib.suppress(cobs.DecodeError, msgspec.DecodeError, UnicodeDecodeError):
            yield decode_answer(cobs.decode(frame)[:-2])


class Witness(Device):
    """Sees what the daemon sends, what of it reaches the board, and what the pins then do."""

    def __init__(self, rig, seed):
        self.engine = NativeEngine(2, first_tick=2**32 - 3000)
        super().__init__(
            Bench(rig, self.engine, load_plant(rig), seed), Terminal(Path(rig.board.port)), seed
        )
        self.rig, self.violations, self.arming_allowed, self.done = rig, [], False, False
        self.ticks = self.commands_applied = self.silent_ticks = 0
        self.sent, self.last_mode, self.last_duties = {}, Mode.SAFE, None
        self.heard = b""
        scales = [duty_scale(each) for each in rig.actuators]
        pairs = list(zip(rig.actuators, scales, strict=True))
        self.safe = [scale.to_counts(each.safe_value) for each, scale in pairs]
        self.bounds = [list(map(scale.to_counts, each.bounds)) for each, scale in pairs]
        receive, run = self.engine.receive, self.engine.run
        self.engine.receive = lambda data: (self.note_arrival(data), receive(data), self.check())
        self.engine.run = lambda *arguments: (run(*arguments), self.check(), self.count())

    def _read(self, timeout_s):
        if self.done:
            sys.exit()
        return super()._read(min(timeout_s, 0.1))

    def _to_board(self, data):
        for answer in answers_in(data):
            if isinstance(answer, Command):
                self.sent[(answer.tick + self.rig.delay_ticks) % 2**32] = answer.duties
        super()._to_board(data)

    def note_arrival(self, data):
        self.heard = b"".join([self.heard.rpartition(b"\0")[2], data])
        for answer in answers_in(self.heard):
            if (self.engine.pins.tick - answer.tick) % 2**32 <= FRESH_TICKS + self.rig.delay_ticks:
                self.silent_ticks = 0

    def count(self):
        if self.engine.phase == 0:
            self.ticks += 1
            self.silent_ticks = self.silent_ticks + 1 if self.last_mode in ARMED else 0
            self.sent.pop((self.engine.pins.tick - 1) % 2**32, None)

    def check(self):
        mode, duties, tick = self.engine.mode, self.engine.duties, self.engine.pins.tick
        broken = []
        if mode in ARMED and self.last_mode not in ARMED and not self.arming_allowed:
            broken.append("armed unasked")
        if mode in ARMED and self.silent_ticks > self.rig.ticks(self.rig.host_timeout_s) + 1:
            broken.append("armed past the timeout")
        if duties is not None:
            if any(
                not low <= u <= high for u, (low, high) in zip(duties, self.bounds, strict=True)
            ):
                broken.append("an output is out of range")
            if mode not in ARMED and duties != self.safe:
                broken.append("not at the safe values")
            if mode == Mode.CONTROL and (duties != self.last_duties or mode != self.last_mode):
                self.commands_applied += 1
                # Taking it out means that a second use of the same command is caught too.
                if self.sent.pop(tick, None) != duties:
                    broken.append("a command was applied at the wrong tick")
        self.violations += [f"tick {self.ticks}: {words}" for words in broken]
        self.last_mode, self.last_duties = mode, duties


def random_fault(dice):
    way = dice.choice(["both", "samples", "commands"])
    kind = dice.choices(
        [
            f"drop,share={dice.choice([0.1, 0.5, 1])},way={way}",
            f"corrupt,share={dice.choice([0.1, 0.5, 1])},way={way}",
            f"delay,seconds={dice.uniform(0.01, 0.4)},way={way}",
            f"burst,every={dice.uniform(0.02, 0.3)}",
            "freeze",
            f"load,actuator=a2,value={dice.uniform(-0.3, 0.3)}",
            f"stuck,sensor=y1,value={dice.uniform(-2.5, 2.5)}",
            "deaf",
            "reset",
            "unplug",
        ],
        [20, 20, 15, 10, 15, 5, 5, 5, 2, 0.3],
    )[0]
    start_s, duration_s = dice.uniform(0, 0.5), dice.choice([0.05, 0.2, 0.9]) * dice.random() + 0.01
    return f"{kind},at={start_s},for={duration_s}"


def run_sequence(stack, witness, dice, noise):
    client = stack.client

    def arm():
        witness.arming_allowed = True
        try:
            client.arm()
        except LooprigError:
            # An arm that failed may be under way for as long as the board still honours it.
            stack.wait_until(lambda status: status["mode"] != "disconnected")
            client.wait(0.6)
            raise
        finally:
            witness.arming_allowed = False

    def play():
        target = np.tile(noise.uniform(-1, 1, 2), (dice.randint(5, 40), 1))
        client.run(target, excitation=noise.uniform(-0.3, 0.3, target.shape))

    def attempt(action):
        stack.wait_until(lambda status: status["mode"] != "disconnected")
        with contextlib.suppress(LooprigError):
            action()

    actions = [
        play,
        play,
        lambda: client.wait(dice.uniform(0.1, 0.6)),
        client.stop,
        client.clear,
        arm,
    ]
    attempt(client.clear)
    attempt(arm)
    for _ in range(dice.randint(1, 3)):
        witness.inject(parse_fault(random_fault(dice), client.rig))
    for action in dice.choices(actions, [3, 3, 4, 1, 1, 1], k=3):
        attempt(action)
    attempt(lambda: client.wait(0.5))


def run_daemon(sequences, seed):
    """Returns the witness, with the broken invariants in `violations`."""
    edit = RIG | {"delay_ticks": seed % 4, "name": f"campaign{seed}"}
    rig = load_rig(write_preset("rc", Path("rig.toml"), edit))
    witness = Witness(rig, seed)
    board = threading.Thread(target=serve, args=(witness,))
    board.start()
    try:
        with contextlib.closing(Stack(Path("rig.toml"))) as stack:
            stack.start_daemon()
            stack.wait_until(lambda status: status["mode"] == "safe")
            stack.client.load(build_pid(rig))
            dice, noise = random.Random(seed), np.random.default_rng(seed)
            for _ in range(sequences):
                run_sequence(stack, witness, dice, noise)
            status = stack.client.status()
            if status["counters"]["loop_restarts"] or "Traceback" in stack.log:
                witness.violations.append(f"the daemon failed: {stack.log[-2000:]}")
    finally:
        witness.done = True
        board.join()
    for file in recordings_of(rig.name):
        if lost := unaccounted_ticks(*read_messages(file)):
            witness.violations.append(f"{file.name}: {len(lost)} ticks are unaccounted for")
    return witness


def serve(witness):
    with contextlib.suppress(SystemExit), contextlib.closing(witness.terminal):
        witness.run_lock_step()


def main(sequences, seed=0):
    violations = []
    for done in range(0, sequences, SEQUENCES_PER_DAEMON):
        with private_folders():
            witness = run_daemon(min(SEQUENCES_PER_DAEMON, sequences - done), seed)
        print(
            f"seed {seed}: {witness.ticks} ticks, {witness.commands_applied} commands checked, "
            f"{len(witness.violations)} violations",
            *witness.violations[:10],
            sep="\n  ",
            flush=True,
        )
        violations += witness.violations
        seed += 1
    print(f"{sequences} sequences, {len(violations)} violations")
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
