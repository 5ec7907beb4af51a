"""The faults that the simulator can inject, and how they are written: `kind,key=value,...`."""

import math
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig
from looprig_protocol.rig.table import NotNegative, Number, Positive, PositiveOrInfinite

Share = Annotated[float, Meta(gt=0, le=1)]
Way = Literal["both", "samples", "commands"]


class Fault(
    msgspec.Struct, tag_field="kind", tag=str.lower, forbid_unknown_fields=True, kw_only=True
):
    """It begins `at` seconds of simulated time after it is given, and lasts `for` seconds."""

    at: NotNegative = 0.0
    duration_s: PositiveOrInfinite = msgspec.field(default=math.inf, name="for")


class Drop(Fault):
    """loses this `share` of the frames that go one `way`: samples, commands or both"""

    share: Share = 1.0
    way: Way = "both"


class Corrupt(Fault):
    """flips or loses a byte in this `share` of the frames that go one `way`"""

    share: Share = 1.0
    way: Way = "both"


class Delay(Fault):
    """holds what goes one `way` for `seconds`"""

    seconds: Positive
    way: Way = "both"


class Burst(Fault):
    """delivers the board's bytes only `every` so many seconds"""

    every: Positive


class Freeze(Fault):
    """holds everything, and delivers it all at the end"""


class Deaf(Fault):
    """the board stops reading, so the host's buffer fills"""


class Unplug(Fault):
    """the port vanishes and the board loses power; it returns under another name"""


class Reset(Fault):
    """the board restarts, as in a brown-out"""


class Hang(Fault):
    """the firmware hangs, for the watchdog to catch"""


class Emergency(Fault):
    """the emergency stop is pressed"""


class Stuck(Fault):
    """a `sensor` stays where it is, or at `value`"""

    sensor: str
    value: Number | None = None


class Load(Fault):
    """the plant gets `value` more than this `actuator` gives"""

    actuator: str
    value: Number


class Reverse(Fault):
    """this `actuator` is wired backwards"""

    actuator: str


KINDS = {kind.__name__.lower(): kind for kind in Fault.__subclasses__()}
USB_BRIDGES = {"uno": Burst(every=0.0041), "ftdi": Burst(every=0.016)}


def describe_faults() -> str:
    return "\n".join(f"    {name:<10} {kind.__doc__}" for name, kind in KINDS.items())


def parse_fault(text: str, rig: Rig) -> Fault:
    kind, *pairs = (part.strip() for part in text.split(","))
    if kind not in KINDS:
        raise InputError(f"There is no fault {kind!r}: {suggest(kind, list(KINDS))}")
    fields = dict(pair.partition("=")[::2] for pair in pairs)
    try:
        fault = msgspec.convert(fields, KINDS[kind], strict=False)
    except msgspec.ValidationError as error:
        keys = ", ".join(KINDS[kind].__struct_encode_fields__)
        raise InputError(f"The fault {text!r} is wrong: {error}. It takes {keys}.") from None
    for key, known in (("sensor", rig.sensor_names), ("actuator", rig.actuator_names)):
        if key in fields and fields[key] not in known:
            raise InputError(f"There is no {key} {fields[key]!r}: {suggest(fields[key], known)}")
    return fault
