"""What each board has. Pins carry their Arduino numbers; firmware/ports/ must agree."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import NO_PIN, BoardModel

AVR_HZ = 16_000_000


class Timer(NamedTuple):
    """Its pins share one frequency.

    A `wide` one has 16 bits and any frequency, and a `narrow` one 8 bits and five frequencies.
    The `step` timer also makes the board's steps. A `fixed` one is as the Arduino core left it.
    """

    kind: Literal["wide", "narrow", "step", "fixed"]
    pins: Sequence[int]


class BoardFacts(NamedTuple):
    firmware: BoardModel
    pins: Sequence[int]
    """Those that a rig may use as digital ones."""
    analog_pins: Mapping[int, int]
    """The n of each name An, and its pin."""
    timers: Sequence[Timer]
    interrupt_pins: Sequence[int]
    sensors: int = 8
    actuators: int = 8
    curve_points: int = 128
    queued_duties: int = 256
    is_avr: bool = False
    has_uart: bool = True
    """Whether the baud rate is real. Native USB ignores it."""
    led_pin: int | None = None
    """The bootloader blinks it."""


def _numbered(pins: Sequence[int]) -> dict[int, int]:
    return dict(enumerate(pins))


def _generic(
    pins: Sequence[int], analog: Mapping[int, int], pwm: Sequence[int], has_uart: bool = False
) -> BoardFacts:
    timers = [Timer("fixed", pwm)]
    return BoardFacts(BoardModel.GENERIC, pins, analog, timers, pins, has_uart=has_uart)


_UNO = BoardFacts(
    BoardModel.UNO,
    pins=range(2, 20),
    analog_pins=_numbered(range(14, 20)),
    timers=[Timer("wide", (9, 10)), Timer("narrow", (5, 6)), Timer("step", (3,))],
    interrupt_pins=range(2, 20),
    sensors=4,
    actuators=4,
    curve_points=32,
    queued_duties=64,
    is_avr=True,
    led_pin=13,
)
_PICO_PINS = (*range(23), 26, 27, 28)
_ESP32_PINS = (4, 13, 16, 17, 18, 19, 21, 22, 23, 25, 26, 27, 32, 33)
_ANY_PIN = range(NO_PIN)
BOARDS = {
    "native": _generic(_ANY_PIN, _numbered(range(200, 232)), _ANY_PIN)._replace(
        firmware=BoardModel.NATIVE
    ),
    "uno": _UNO,
    "nano": _UNO._replace(firmware=BoardModel.NANO, analog_pins=_numbered(range(14, 22))),
    "mega": BoardFacts(
        BoardModel.MEGA,
        pins=range(2, 70),
        analog_pins=_numbered(range(54, 70)),
        timers=[
            *(Timer("wide", pins) for pins in ((11, 12), (2, 3, 5), (6, 7, 8), (44, 45, 46))),
            Timer("narrow", (4,)),
            Timer("step", (9,)),
        ],
        interrupt_pins=(2, 3, *range(10, 14), *range(18, 22), *range(50, 54), *range(62, 70)),
        is_avr=True,
        led_pin=13,
    ),
    "leonardo": _UNO._replace(
        firmware=BoardModel.LEONARDO,
        pins=(*range(17), *range(18, 24)),
        analog_pins=_numbered(range(18, 24)),
        timers=[Timer("wide", (9, 10, 11)), Timer("wide", (5,)), Timer("step", (3,))],
        interrupt_pins=(*range(4), *range(7, 12), 14, 15, 16),
        has_uart=False,
    ),
    "pico": _generic(_PICO_PINS, _numbered((26, 27, 28)), _PICO_PINS),
    "esp32": _generic(
        _ESP32_PINS, {0: 36, 3: 39, 4: 32, 5: 33, 6: 34, 7: 35}, _ESP32_PINS, has_uart=True
    ),
    "teensy40": _generic(
        range(24), _numbered(range(14, 24)), (*range(16), 18, 19, 22, 23)
    )._replace(led_pin=13),
}


def model_of(rig: Rig) -> str:
    return rig.board.model if rig.board else "native"


def board_facts(rig: Rig) -> BoardFacts:
    return BOARDS[model_of(rig)]


def model_mismatch(rig: Rig, found: BoardModel) -> str | None:
    """Why a board that says it is `found` must not run this rig. The simulated one runs any."""
    alike = {BoardModel.UNO, BoardModel.NANO}
    expected = board_facts(rig).firmware
    if found in (expected, BoardModel.NATIVE) or {found, expected} == alike:
        return None
    return (
        f"The board runs the firmware for {found.name.lower()!r}, but `board.model` is "
        f"{model_of(rig)!r}, whose pins differ. Correct `board.model` or `board.port`."
    )
