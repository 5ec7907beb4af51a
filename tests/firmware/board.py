"""The firmware core with a host that is only a script. All values are the board's own integers."""

import ctypes
import functools
import itertools
import os

import msgspec

from looprig.simulator.native import NativeEngine, declare, native_library
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import Decoder, encode

INSTRUMENTED_CORE = "LOOPRIG_TEST_CORE"
TOKEN, PIN = 7, 9
SAFE, LOW, HIGH, MIDDLE = 30_000, 1000, 60_000, 32_768
HOLD, TIMEOUT = 10, 200


@functools.cache
def library():
    """As it ships, unless test_instrumented.py is running these tests."""
    path = os.environ.get(INSTRUMENTED_CORE)
    return declare(ctypes.CDLL(path)) if path else native_library()


def message(kind_of_message, /, **given):
    """What is not given is 0, or no pin."""
    names = kind_of_message.__struct_fields__
    blank = {name: wire.NO_PIN if name.endswith("pin") else 0 for name in names}
    blank |= {name: False for name in ("invert", "has_setpoint", "faulted") if name in names}
    return kind_of_message(**blank | given)


def rig_requests(timing=(), sensor=(), actuator=(), fallback=(), response=None, points=()):
    """One sensor and one actuator at a step a tick. `fallback=None` gives it no gains."""
    usual_timing = {
        "step_ns": 10**6,
        "steps_per_tick": 1,
        "steps_per_pid": 1,
        "delay_ticks": 1,
        "fresh_ticks": 20,
        "hold_steps": HOLD,
        "timeout_steps": TIMEOUT,
        "average_shift": 4,
        "sensors": 1,
        "actuators": 1,
    }
    usual_sensor = {"low": -(2**31), "high": 2**31 - 1, "oversample": 1}
    usual_actuator = {"pin": PIN, "safe": SAFE, "low": LOW, "high": HIGH}
    requests = [message(wire.Configure, **usual_timing | dict(timing))]
    for index, (reading, counts) in enumerate(points):
        requests.append(wire.ConfigurePoint(0, 0, index, reading, counts))
    requests.append(message(wire.ConfigureSensor, **usual_sensor | dict(sensor)))
    if response is not None:
        usual_response = {"duty_change": 10_000, "change": 100, "steps": 50}
        requests.append(message(wire.ConfigureResponse, **usual_response | response))
    requests.append(message(wire.ConfigureActuator, **usual_actuator | dict(actuator)))
    if fallback is not None:
        usual_gains = {"kp": 2**wire.KP_BITS, "ki": 2**wire.KI_BITS // 100}
        requests.append(message(wire.ConfigureFallback, **usual_gains | dict(fallback)))
    return [*requests, wire.Start(0, 0, 123)]


class Board:
    def __init__(self, first_tick=0, reading=MIDDLE):
        self.engine = NativeEngine(1, first_tick, library())
        self.pins, self.reading = self.engine.pins, reading
        self.pins.readings[0] = reading
        self._decoder, self._sequences = Decoder(), itertools.cycle(range(1, 256))
        self.heard = []
        self.send(wire.Hello(TOKEN, wire.PROTOCOL_VERSION))

    @classmethod
    def running(cls, first_tick=0, reading=MIDDLE, **rig):
        board = cls(first_tick, reading)
        for request in rig_requests(**rig):
            assert board.ask(request) is wire.Result.DONE, request
        return board

    @classmethod
    def armed(cls, **options):
        board = cls.running(**options)
        assert board.arm() is wire.Result.DONE
        return board

    @property
    def mode(self):
        return wire.Mode(self.pins.mode)

    @property
    def duty(self):
        return self.pins.duties[0]

    @property
    def tick(self):
        return self.pins.tick

    def last(self, kind):
        return next(each for each in reversed(self.heard) if isinstance(each, kind))

    def send(self, what):
        """A message or bytes. Returns what the board said to it."""
        self.engine.receive(what if isinstance(what, bytes) else encode(what))
        return self._listen()

    def ask(self, request, **fields):
        request = message(request, **fields) if isinstance(request, type) else request
        said = self.send(
            msgspec.structs.replace(request, token=TOKEN, sequence=next(self._sequences))
        )
        return next(each.result for each in said if isinstance(each, wire.Ack))

    def arm(self):
        return self.ask(wire.Arm, last_tick=(self.tick + 5) % 2**32)

    def command(self, duty, age=0):
        self.send(wire.Command(TOKEN, (self.tick - age) % 2**32, [duty]))

    def follow(self, *setpoints, age=0):
        self.send(wire.Follow(TOKEN, (self.tick - age) % 2**32, list(setpoints)))

    def step(self, steps=1, reading=None):
        """Several steps move the reading in a line."""
        self.reading = self.reading if reading is None else reading
        self.engine.run(steps, [self.reading])
        return self._listen()

    def drive(self, duty, steps=1):
        for _ in range(steps):
            self.command(duty)
            self.step()

    def _listen(self):
        said = self._decoder.feed(self.engine.take_output())
        assert not self._decoder.discarded
        self.heard += said
        return said
