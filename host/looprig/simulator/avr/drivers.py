"""What a rig's drivers make of an ATmega328P's pins, read from its registers."""

from collections.abc import Sequence
from typing import NamedTuple

from looprig_protocol.rig import Actuator
from looprig_protocol.serial.boards import AVR_HZ
from looprig_protocol.serial.messages import FULL_DUTY, NO_PIN
from looprig_protocol.serial.pins import ActuatorPins
from looprig_protocol.serial.scaling import duty_scale

TIMER_0, TIMER_1, TIMER_2 = 0x44, 0x80, 0xB0
# Each PWM pin's timer, by the address of its TCCRnA, and its channel.
CHANNELS = {
    3: (TIMER_2, 1),
    5: (TIMER_0, 1),
    6: (TIMER_0, 0),
    9: (TIMER_1, 0),
    10: (TIMER_1, 1),
    11: (TIMER_2, 0),
}
PRESCALERS = (0, 1, 8, 64, 256, 1024)
TIMER_2_PRESCALERS = (0, 1, 8, 32, 64, 128, 256, 1024)


class Waveform(NamedTuple):
    share: float
    hz: float = 0.0


def waveform(memory: Sequence[int], pin: int) -> Waveform | None:
    """None while the pin is undriven."""
    direction, bit = (0x2A, pin) if pin < 8 else (0x24, pin - 8) if pin < 14 else (0x27, pin - 14)
    if not memory[direction] >> bit & 1:
        return None
    timer, channel = CHANNELS.get(pin, (0, 0))
    if not (timer and memory[timer] << 2 * channel & 0x80):
        return Waveform(memory[direction + 1] >> bit & 1)
    mode = memory[timer] & 3 | memory[timer + 1] >> 1 & 12
    if timer == TIMER_1:
        top, compare = (memory[at] | memory[at + 1] << 8 for at in (0x86, 0x88 + 2 * channel))
    else:
        top, compare = memory[timer + 3], memory[timer + 3 + channel]
    prescalers = TIMER_2_PRESCALERS if timer == TIMER_2 else PRESCALERS
    count_hz = AVR_HZ / prescalers[memory[timer + 1] & 7]
    if mode == 1:  # Phase-correct, as analogWrite has it.
        return Waveform(compare / 255, count_hz / 510)
    period = 256 if mode == 3 else top + 1
    return Waveform(min((compare + 1) / period, 1.0), count_hz / period)


class Driver:
    """The transistor, H-bridge or relay behind one actuator."""

    def __init__(self, actuator: Actuator, pins: ActuatorPins) -> None:
        self.actuator, self.pins = actuator, pins
        self._off = duty_scale(actuator).to_counts(actuator.unpowered_value)

    def duty(self, memory: Sequence[int], relay_share: float | None = None) -> float | None:
        """Of FULL_DUTY. A relay is too slow to be read at an instant, so it may be given."""
        pins = self.pins
        if not (main := waveform(memory, pins.pin)):
            return None
        if pins.enable_pin != NO_PIN and not self._is_high(memory, pins.enable_pin):
            return self._off
        power = self._power(main.share if relay_share is None else relay_share)
        if pins.reverse_pwm_pin != NO_PIN:
            reverse = waveform(memory, pins.reverse_pwm_pin)
            power -= self._power(reverse.share) if reverse else 0.0
        elif pins.reverse_pin != NO_PIN:
            forward = self._is_high(memory, pins.forward_pin)
            power *= forward - self._is_high(memory, pins.reverse_pin)
        elif pins.forward_pin != NO_PIN:
            power *= 1 if self._is_high(memory, pins.forward_pin) else -1
        return FULL_DUTY * ((1 + power) / 2 if self.actuator.is_bridge else power)

    def _power(self, share: float) -> float:
        return 1 - share if self.actuator.invert else share

    @staticmethod
    def _is_high(memory: Sequence[int], pin: int) -> bool:
        return waveform(memory, pin) == Waveform(1)
