"""Whether a rig fits its board: the channels in RAM, the bytes on the link, and the cycles."""

import math
from typing import NamedTuple

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.boards import AVR_HZ, BOARDS, BoardFacts, board_facts, model_of
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.scaling import Clock

BITS_PER_BYTE = 10
# The rest is for acknowledgements and events.
USABLE_SHARE_OF_LINK = 0.95
# Both ends of a UART tolerate about this much between them; 115,200 at 16 MHz is 2.1 % off.
BAUD_TOLERANCE = 0.025
# Cycles of the AVR port, rounded up from the emulator. tests/hil/test_avr_port.py checks them.
STEP_CYCLES = 500
TICK_CYCLES = 750
BYTE_CYCLES = 70
CHANNEL_CYCLES = 330
CURVE_CYCLES = 1200
PID_CYCLES = 1000
DERIVATIVE_CYCLES = 900
EDGE_CYCLES = 110
EDGE_CYCLES_PER_ENCODER = 50
# Faster edges are counted while cycles are left, and are a fault once none are.
RESERVED_EDGES_PER_S = 2000


class LinkBudget(NamedTuple):
    """The longest frame of each tick in the busier direction, against what the link carries."""

    frame_bytes: int
    rate_hz: float
    baud: int | None
    """None where the port is native USB, or simulated."""

    @property
    def bits_per_s(self) -> float:
        return self.frame_bytes * BITS_PER_BYTE * self.rate_hz

    @property
    def share(self) -> float:
        return self.bits_per_s / self.baud if self.baud else 0.0

    def __str__(self) -> str:
        total = (
            f"{self.frame_bytes} bytes x {BITS_PER_BYTE} bits x {self.rate_hz:g} Hz = "
            f"{self.bits_per_s:,.0f} bit/s"
        )
        return f"{total}, {self.share:.0%} of {self.baud:,} baud" if self.baud else total


def link_budget(rig: Rig) -> LinkBudget:
    baud = rig.board.baud if rig.board and board_facts(rig).has_uart else None
    return LinkBudget(max(_frame_bytes(rig)), rig.rate_hz, baud)


def cpu_share(rig: Rig, rate_hz: float) -> float:
    """An AVR's load at `rate_hz` under the fallback, with any encoders turning slowly."""
    clock = Clock.at(rate_hz)
    step = STEP_CYCLES + CHANNEL_CYCLES * (len(rig.board_sensors) + len(rig.actuators))
    step += CURVE_CYCLES * sum(bool(sensor.thermistor) for sensor in rig.sensors)
    loops = [actuator.fallback for actuator in rig.actuators if actuator.fallback]
    pids = sum(PID_CYCLES + DERIVATIVE_CYCLES * bool(loop.kd) for loop in loops)
    tick = TICK_CYCLES + BYTE_CYCLES * sum(_frame_bytes(rig))
    encoders = len({sensor.encoder.pins for sensor in rig.sensors if sensor.encoder})
    edges = RESERVED_EDGES_PER_S * (EDGE_CYCLES + EDGE_CYCLES_PER_ENCODER * encoders)
    cycles = (step + pids / clock.steps_per_pid) / clock.step_s + tick * rate_hz
    return (cycles + edges * bool(encoders)) / AVR_HZ


def highest_rate_hz(rig: Rig) -> int | None:
    """The highest round rate, up to the rig's own, at which an AVR has the cycles for it."""
    rates = range(50, math.floor(rig.rate_hz) + 1, 50)
    return max((hz for hz in rates if cpu_share(rig, hz) <= 1), default=None)


def check_budgets(rig: Rig) -> None:
    facts = board_facts(rig)
    _check_channels(rig, facts)
    _check_queue(rig, facts)
    _check_link(link_budget(rig), facts)
    if facts.is_avr and (share := cpu_share(rig, rig.rate_hz)) > 1:
        fitting = highest_rate_hz(rig)
        mend = f"Lower `rate_hz` to {fitting}, or use" if fitting else "Use"
        raise InputError(
            f"At {rig.rate_hz:g} Hz this rig needs {share:.0%} of the {model_of(rig)}'s cycles. "
            f"{mend} fewer channels or a faster board."
        )


def _frame_bytes(rig: Rig) -> tuple[int, int]:
    """The longest sample, and the longest answer to it."""
    token, tick, byte, wide = 2**16 - 1, 2**32 - 1, 2**8 - 1, 2**31 - 1
    counts = [wide if sensor.encoder else 2**16 - 1 for sensor in rig.board_sensors]
    duties = [wire.FULL_DUTY] * len(rig.actuators)
    sample = wire.Sample(token, tick, wire.Mode.SAFE, byte, byte, byte, counts, duties)
    return len(encode(sample)), len(encode(wire.Follow(token, tick, [wide] * len(duties))))


def _check_channels(rig: Rig, facts: BoardFacts) -> None:
    sensors, actuators = len(rig.board_sensors), len(rig.actuators)
    if sensors > facts.sensors or actuators > facts.actuators:
        mega = BOARDS["mega"]
        fits = sensors <= mega.sensors and actuators <= mega.actuators
        raise InputError(
            f"The rig has {sensors} on-board sensors and {actuators} actuators, but the "
            f"{model_of(rig)} board has RAM for {facts.sensors} and {facts.actuators}. "
            + ("Remove some, or use a mega." if fits else "Remove some, or split the rig.")
        )


def _check_queue(rig: Rig, facts: BoardFacts) -> None:
    """Commands wait in a power of two of slots."""
    slots = 2 ** math.floor(math.log2(facts.queued_duties / len(rig.actuators)))
    if rig.delay_ticks > slots:
        raise InputError(
            f"With {len(rig.actuators)} actuators the {model_of(rig)} has RAM for `delay_ticks` "
            f"up to {slots}. Lower it and `rate_hz`, or use a mega."
        )


def _check_link(link: LinkBudget, facts: BoardFacts) -> None:
    if link.baud is None:
        return
    if link.share > USABLE_SHARE_OF_LINK:
        highest_hz = math.floor(link.rate_hz * USABLE_SHARE_OF_LINK / link.share)
        raise InputError(
            f"The serial link is too slow: {link}, and {USABLE_SHARE_OF_LINK:.0%} is usable. "
            f"Lower `rate_hz` to {highest_hz}, or raise `board.baud`."
        )
    divisor = min(max(round(AVR_HZ / 8 / link.baud), 2), 4096)
    if facts.is_avr and abs(AVR_HZ / 8 / divisor / link.baud - 1) > BAUD_TOLERANCE:
        raise InputError(
            f"This board cannot keep {link.baud:,} baud. Set `board.baud` to 115200, 250000, "
            "500000 or 1000000."
        )
