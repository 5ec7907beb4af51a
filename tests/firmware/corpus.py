"""Whole conversations for the fuzz target, with extreme values where a mutation seldom puts them.

`python -m tests.firmware.corpus FOLDER` writes them for libFuzzer.
"""

import random
import struct
import sys
from pathlib import Path

import msgspec
from msgspec import inspect

from looprig_protocol.serial import messages as wire
from tests.firmware.board import TOKEN, rig_requests

RAW_BYTES, SEALED_PAYLOAD, STEPS, INPUTS = range(4)


def record(action, content):
    return bytes([action, len(content)]) + content


def extreme(rng, low, high):
    return rng.choice([low, high, high - 1, 0, 1, 2, rng.randint(low, high), rng.randint(0, 40)])


def distorted(rng, message, share):
    changes = {}
    for field in inspect.type_info(type(message)).fields[2:]:
        if rng.random() < share:
            kind = getattr(field.type, "type", field.type)
            if isinstance(kind, inspect.IntType):
                changes[field.name] = extreme(rng, kind.ge, kind.le)
            elif isinstance(kind, inspect.EnumType):
                changes[field.name] = rng.choice(list(kind.cls))
            elif isinstance(kind, inspect.BoolType):
                changes[field.name] = rng.random() < 0.5
    return msgspec.structs.replace(message, **changes)


def conversation(seed):
    rng, tick, parts = random.Random(seed), 0, []

    def wide():
        return extreme(rng, -(2**31), 2**31 - 1)

    def send(message, share=0.0):
        if isinstance(message, wire.Request):
            message = msgspec.structs.replace(message, token=TOKEN, sequence=len(parts) % 255 + 1)
        parts.append(record(SEALED_PAYLOAD, msgspec.msgpack.encode(distorted(rng, message, share))))

    send(wire.Hello(TOKEN, wire.PROTOCOL_VERSION))
    for request in rig_requests(response={}, fallback={"runaway_leg": 50}, points=[(0, 9), (9, 0)]):
        send(request, 0.8 * rng.random() ** 2 if seed % 2 else 0.03)
        if isinstance(request, wire.ConfigureFallback):
            send(msgspec.structs.replace(request, kp=wide(), ki=wide(), kd=wide(), filter=wide()))
    arm = wire.Arm(0, 0, 2**30)
    others = [wire.Stop(0, 0), wire.Clear(0, 0), wire.Trip(0, 0), wire.Zero(0, 0, 0)]
    for _ in range(30):
        send(rng.choice([arm, arm, arm, wire.Release(0, 0, True), *others]), 0.1)
        parts.append(record(INPUTS, struct.pack("<2i", rng.randrange(30), wide())))
        send(wire.Command(TOKEN, tick, [extreme(rng, 0, 2**16 - 1)]))
        send(wire.Follow(TOKEN, tick, [wide()]))
        parts.append(record(STEPS, bytes([steps := rng.randrange(20)])))
        tick += steps
        if rng.random() < 0.1:
            parts.append(record(RAW_BYTES, rng.randbytes(rng.randrange(255)) + b"\0"))
    return b"".join(parts)


def write_corpus(folder, conversations=200):
    folder.mkdir(exist_ok=True)
    for seed in range(conversations):
        (folder / f"{seed:04}").write_bytes(conversation(seed))
    return sorted(folder.iterdir())


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]))
