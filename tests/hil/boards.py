"""An engine driven frame by frame, as a daemon would, but with no processes and no plant."""

import itertools

import msgspec

from looprig.simulator.avr.bridge import INSTALL_EMULATOR, has_emulator
from looprig.simulator.avr.engine import AvrEngine
from looprig.simulator.native import NativeEngine
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import Decoder, encode
from looprig_protocol.serial.scaling import Clock
from tests.rigs import require

TOKEN = 40_000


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
