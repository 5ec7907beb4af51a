"""Every serial message, declared once. `make generate` writes the C++ header and the docs.

A message is a msgpack array: its tag, then its fields in order. Only integers, booleans and
arrays cross the wire, because the smallest board has no floating-point unit.
"""

from enum import IntEnum
from typing import Annotated

from msgspec import Meta, Struct

PROTOCOL_VERSION = 1
# Divisible by 2, 3, 5, 7 and 16, so that the usual safe values are exact.
FULL_DUTY = 65520
NO_PIN = 255
NO_CHANNEL = 255
MAX_DELAY_TICKS = 31
MAX_FRAME_BYTES = 96
# Fractional bits of the fixed-point values in the configuration.
KP_BITS = 16
KI_BITS = 24
LAG_BITS = 12
FILTER_BITS = 24
SPEED_BITS = 12

U8 = Annotated[int, Meta(ge=0, le=2**8 - 1, title="uint8_t")]
U16 = Annotated[int, Meta(ge=0, le=2**16 - 1, title="uint16_t")]
U32 = Annotated[int, Meta(ge=0, le=2**32 - 1, title="uint32_t")]
I32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1, title="int32_t")]
PerSensor = Annotated[list[I32], Meta(title="List<int32_t, kMaxSensors>")]
Duties = Annotated[list[U16], Meta(title="List<uint16_t, kMaxActuators>")]
Setpoints = Annotated[list[I32], Meta(title="List<int32_t, kMaxActuators>")]


class Mode(IntEnum):
    """Who decides the outputs."""

    SAFE = 0
    FALLBACK = 1
    CONTROL = 2
    FAULT = 3


ARMED = (Mode.FALLBACK, Mode.CONTROL)


class Fault(IntEnum):
    """Why the board latched a fault."""

    NONE = 0
    BELOW_LIMIT = 1
    ABOVE_LIMIT = 2
    DEAD_SENSOR = 3
    HOST_SILENT = 4
    EMERGENCY_STOP = 5
    LOST_COUNTS = 6
    WRONG_SIGN = 7
    STORED = 8


class Result(IntEnum):
    """The board's answer to a request."""

    DONE = 0
    WRONG_MODE = 1
    BAD_CONFIGURATION = 2
    EXPIRED = 3
    OUTSIDE_LIMITS = 4
    EMERGENCY_STOP = 5


class BoardModel(IntEnum):
    """What the firmware was built for."""

    NATIVE = 0
    UNO = 1
    NANO = 2
    MEGA = 3
    LEONARDO = 4
    GENERIC = 5


class SensorKind(IntEnum):
    """Where a sensor's value comes from."""

    ANALOG = 0
    POSITION = 1
    SPEED = 2


class AdcReference(IntEnum):
    """The voltage at the converter's full scale."""

    SUPPLY = 0
    EXTERNAL = 1
    INTERNAL = 2


class Message(Struct, array_like=True, gc=False):
    pass


class Hello(Message, tag=1):
    """Opens a connection. The board ignores every later frame that has another token."""

    token: U16
    version: U8


class Request(Message):
    """Repeated until its Ack comes. The board acts once on each sequence number."""

    token: U16
    sequence: U8


class Configure(Request, tag=2):
    """Releases the outputs and begins a configuration. A step is at most 1 ms."""

    step_ns: U32
    steps_per_tick: U16
    steps_per_pid: U8
    delay_ticks: U8
    fresh_ticks: U16
    hold_steps: U32
    timeout_steps: U32
    average_shift: U8
    sensors: U8
    actuators: U8
    adc_reference: AdcReference
    emergency_stop_pin: U8


class ConfigureSensor(Request, tag=3):
    """One sensor. Its limits are in its own counts, and apply where they are not the extremes.

    A sample is the mean of the tick's last `oversample` steps. A speed is low-passed over
    2^`speed_shift` steps. Its curve, if any, is `points` of the curve table from `first_point`.
    """

    index: U8
    kind: SensorKind
    pin: U8
    second_pin: U8
    low: I32
    high: I32
    oversample: U16
    speed_shift: U8
    first_point: U8
    points: U8


class ConfigureResponse(Request, tag=4):
    """The sensor is dead if it moves less than `change` for `steps` after a `duty_change`."""

    index: U8
    actuator: U8
    duty_change: U16
    change: U16
    steps: U32


class ConfigureActuator(Request, tag=5):
    """One actuator. Its duty stays within `low` and `high`.

    With a `forward_pin` or a `reverse_pwm_pin` it is an H-bridge, and off at half duty. With
    `window_steps`, `pin` is switched once in each window.
    """

    index: U8
    pin: U8
    safe: U16
    low: U16
    high: U16
    pwm_hz: U32
    window_steps: U16
    invert: bool
    forward_pin: U8
    reverse_pin: U8
    reverse_pwm_pin: U8
    enable_pin: U8


class ConfigureFallback(Request, tag=6):
    """One actuator's PID. Gains are in duty per count; `kd` acts on value minus its low-pass.

    The wrong-sign watch times the sensor over distances of `runaway_leg`; 0 turns it off.
    """

    index: U8
    sensor: U8
    kp: I32
    ki: I32
    kd: I32
    filter: I32
    has_setpoint: bool
    setpoint: I32
    runaway_leg: I32


class ConfigurePoint(Request, tag=17):
    """One point of the curve table: from a converter's reading to a sensor's counts."""

    index: U8
    reading: U16
    counts: U16


class Start(Request, tag=7):
    """Ends the configuration, drives the safe values and starts the clock."""

    checksum: U32


class Arm(Request, tag=8):
    """From safe to fallback, unless the request was held up past `last_tick`."""

    last_tick: U32


class Stop(Request, tag=9):
    """To the safe values at once. Obeyed whatever its token."""


class Clear(Request, tag=10):
    """From fault to safe."""


class Trip(Request, tag=11):
    """Latches a fault that the daemon stored before a reset."""


class Zero(Request, tag=12):
    """Makes an encoder's present position count zero. Not while armed."""

    index: U8


class Release(Request, tag=13):
    """From control to fallback. If `faulted`, the PID starts from earlier, healthy outputs."""

    faulted: bool


class Command(Message, tag=14):
    """Answers sample `tick` with the duties for tick + delay_ticks."""

    token: U16
    tick: U32
    duties: Duties


class Follow(Message, tag=15):
    """Answers sample `tick` with one set-point for each actuator's PID, or none to hold."""

    token: U16
    tick: U32
    setpoints: Setpoints


class Advance(Message, tag=16):
    """Asks a lock-step simulator for 0 or 1 ticks. A board ignores it."""

    ticks: U8


class Welcome(Message, tag=32):
    """Answers Hello; sent with token 0 at boot. `checksum` is 0 until a rig is configured."""

    token: U16
    version: U8
    model: BoardModel
    max_sensors: U8
    max_actuators: U8
    checksum: U32
    mode: Mode


class Ack(Message, tag=33):
    """Answers a request. `channel` is the sensor that made the board refuse, if any."""

    token: U16
    sequence: U8
    result: Result
    channel: U8
    mode: Mode


class Sample(Message, tag=34):
    """One tick. `age` is the most ticks that an answer took since the last sample, or 255.

    `late` and `damaged` count rejected commands and frames, and wrap. `applied` holds the mean
    duties over the tick just ended.
    """

    token: U16
    tick: U32
    mode: Mode
    age: U8
    late: U8
    damaged: U8
    sensors: PerSensor
    applied: Duties


class Event(Message, tag=35):
    """The mode changed. While a fault is latched it is repeated, each tick or each 8 steps."""

    token: U16
    tick: U32
    mode: Mode
    fault: Fault
    channel: U8


class Advanced(Message, tag=36):
    """A lock-step simulator has run the ticks that were asked for, and sent all they gave."""

    ticks: U8


NO_AGE = 255
FromBoard = Welcome | Ack | Sample | Event | Advanced
