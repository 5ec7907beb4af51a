"""An engine driven frame by frame, as a daemon would, but with no processes and no plant."""

import itertools
import random
import select

import msgspec

from looprig.simulator.avr.bridge import INSTALL_EMULATOR, has_emulator
from looprig.simulator.avr.engine import AvrEngine
from looprig.simulator.native import NativeEngine
from looprig_daemon.serial_port import SerialPort
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import Decoder, encode
from looprig_protocol.serial.scaling import Clock
from tests.rigs import preset_rig, require

TOKEN = 40_000
# Each answer with a value of its longest encoding.
LONGEST_ANSWERS = {wire.Command: 33_000, wire.Follow: 100_000}


def make_engine(kind, rig, **options):
    """`kind` is "native", "avr", or "generic" for the generic port on the emulated Uno."""
    if kind == "native":
        return NativeEngine(len(rig.actuators), **options)
    require(has_emulator(), INSTALL_EMULATOR)
    return AvrEngine(rig, generic=kind == "generic", **options)


class Session:
    """Connects and configures. `counts` are what the sensors read; by default mid-scale, or 0."""

    def __init__(self, rig, engine, counts=None):
        self.rig, self.engine, self.clock = rig, engine, Clock.of(rig)
        self.counts = counts or [0 if each.encoder else 2**15 + 32 for each in rig.board_sensors]
        self.decoder, self.messages = Decoder(), []
        self.sample = self.event = None
        self._sequences = itertools.cycle(range(1, 256))
        self.connect()

    def connect(self):
        for _ in range(3000):
            self.engine.receive(b"\0" + encode(wire.Hello(TOKEN, wire.PROTOCOL_VERSION)))
            if any(type(each) is wire.Welcome and each.token for each in self.run(5)):
                return self.configure(self.rig)
        raise AssertionError("the board does not answer")

    def configure(self, rig):
        for request in configuration(rig):
            assert self.request(request).result is wire.Result.DONE, request
        self.next_sample()

    def run(self, steps=1):
        self.engine.run(steps, self.counts)
        fresh = self.decoder.feed(self.engine.take_output())
        for message in fresh:
            if type(message) is wire.Sample:
                self.sample = message
            elif type(message) is wire.Event:
                self.event = message
        self.messages += fresh
        return fresh

    def next_sample(self):
        before = self.sample
        for _ in range(20):
            self.run(self.clock.steps_per_tick - self.engine.phase % self.clock.steps_per_tick)
            if self.sample is not before:
                return self.sample
        raise AssertionError("the board sends no samples")

    def request(self, request):
        sequence = next(self._sequences)
        self.send(msgspec.structs.replace(request, sequence=sequence))
        for _ in range(50):
            for message in self.run():
                if type(message) is wire.Ack and message.sequence == sequence:
                    return message
        raise AssertionError(f"no answer to {request}")

    def send(self, message):
        self.engine.receive(encode(msgspec.structs.replace(message, token=TOKEN)))

    def arm(self):
        return self.request(wire.Arm(0, 0, (self.sample.tick + 100) % 2**32)).result

    def command(self, duties, ticks=1):
        for _ in range(ticks):
            self.send(wire.Command(0, self.sample.tick, duties))
            self.next_sample()
        return self.sample

    def follow(self, setpoints, ticks=1):
        for _ in range(ticks):
            self.send(wire.Follow(0, self.sample.tick, setpoints))
            self.next_sample()
        return self.sample


class RealBoard:
    """As much of an engine as a serial port gives. Time passes by itself."""

    phase = 0

    def __init__(self, port, baud):
        self.port = SerialPort(port, baud)

    def receive(self, data):
        self.port.write(data)

    def run(self, steps, _counts):
        self._readable = select.select([self.port.descriptor], [], [], steps / 1000 + 0.002)[0]

    def take_output(self):
        return self.port.read() if self._readable else b""


def like(count, name, **keys):
    """So many tables for a rig file; `pin` lists one for each."""
    return [
        {"name": f"{name}{i}"} | {k: v[i] if k == "pin" else v for k, v in keys.items()}
        for i in range(count)
    ]


def plain_rig(sensors=2, actuators=2, edit=None):
    """An Uno with analogue sensors and a PI for each PWM pin."""
    fallback = {"sensor": "y0", "kp": 0.1, "ki": 0.1}
    channels = {
        "sensor": like(sensors, "y", range=[0, 5], pin=[f"A{i}" for i in range(9)]),
        "actuator": like(actuators, "u", range=[0, 1], fallback=fallback, pin=[9, 10, 5, 6, 3]),
    }
    return preset_rig("rc", channels | {"reference_model": None, "plant": None} | (edit or {}))


def measure_load(rig, answer, ticks=200, edges_per_s=20_000, value=33_000):
    """The emulated Uno's busy share, the share of ticks lost or answered late, and the session.

    Each sample is answered at once by a Command or a Follow, as `answer` says, with `value` for
    each actuator. Sensors are noisy, and the encoders share `edges_per_s`.
    """
    session, noise = Session(rig, make_engine("avr", rig, first_tick=2**31)), random.Random(0)
    state, values = session.engine.state, [value] * len(rig.actuators)
    encoders = sum(bool(sensor.encoder) for sensor in rig.sensors)
    edges = round(edges_per_s / rig.rate_hz / max(encoders, 1))
    session.arm()
    first, cycles, asleep, samples = session.sample, state.cycles, state.sleeping_cycles, 0
    for _ in range(ticks):
        session.counts = [
            count + edges if sensor.encoder else noise.randint(32_500, 33_500)
            for count, sensor in zip(session.counts, rig.board_sensors, strict=True)
        ]
        for message in session.run(session.clock.steps_per_tick):
            if type(message) is wire.Sample:
                samples += 1
                session.send(answer(0, message.tick, values))
    last = session.sample
    failed = max(ticks - samples - 2, 0) + last.late - first.late + last.damaged + state.overruns
    return 1 - (state.sleeping_cycles - asleep) / (state.cycles - cycles), failed / ticks, session
