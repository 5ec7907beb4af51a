"""Gives a rig its pins, and refuses those that its board lacks or that two parts share."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Actuator, Rig, Sensor
from looprig_protocol.rig.table import Pin
from looprig_protocol.serial.boards import AVR_HZ, Timer, board_facts, model_of
from looprig_protocol.serial.messages import NO_PIN
from looprig_protocol.serial.scaling import Clock

USUAL_PWM_HZ = 4000
BRIDGE_PWM_HZ = 20_000
NARROW_TIMER_HZ = [AVR_HZ / 256 / prescaler for prescaler in (1024, 256, 64, 8, 1)]
FREQUENCY_TOLERANCE = 0.05


class ActuatorPins(NamedTuple):
    pin: int
    pwm_hz: int
    forward_pin: int
    reverse_pin: int
    reverse_pwm_pin: int
    enable_pin: int


class Pins:
    """Arduino pin numbers, or NO_PIN. The native board needs none."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._model, self._facts = rig, model_of(rig), board_facts(rig)
        self._users: dict[int, str] = {}
        self._outputs = [pin for pin in self._facts.pins if pin != self._facts.led_pin]
        self._pwm_pins = [
            pin for timer in self._facts.timers for pin in timer.pins if pin in self._outputs
        ]
        self.sensors: list[tuple[int, int]] = []
        for sensor in rig.board_sensors:
            self.sensors.append(self._sensor(sensor))
        self.actuators = [self._actuator(actuator) for actuator in rig.actuators]
        stop_pin = rig.board.emergency_stop_pin if rig.board else None
        self.emergency_stop = self._optional(stop_pin, "`board.emergency_stop_pin`")
        if self._model != "native":
            self._check_reference()
            for timer in self._facts.timers:
                self._set_frequency(timer)

    def _sensor(self, sensor: Sensor) -> tuple[int, int]:
        if sensor.encoder:
            lines = tuple(map(self._number, sensor.encoder.pins or ()))
            if lines in self.sensors:  # Position and speed may come from one encoder.
                return self.sensors[self.sensors.index(lines)]
            user, usable = f"`encoder.pins` of {sensor.name!r}", self._facts.interrupt_pins
            usable = [pin for pin in usable if pin != self._facts.led_pin]
            a, b = (self._take(pin, user, usable) for pin in sensor.encoder.pins or (None, None))
            return a, b
        pin, analog = sensor.pin, self._facts.analog_pins
        # As in analogRead, a small number means the converter's channel.
        if isinstance(pin, int) and pin in analog and pin not in analog.values():
            pin = f"A{pin}"
        if self._model == "native":
            return NO_PIN, NO_PIN
        return self._take(pin, f"`pin` of {sensor.name!r}", analog.values()), NO_PIN

    def _actuator(self, actuator: Actuator) -> ActuatorPins:
        of = f"of {actuator.name!r}"
        usable = self._outputs if actuator.window_s else self._pwm_pins
        directions: list[Pin | None] = [*(actuator.direction_pins or []), None, None]
        return ActuatorPins(
            self._take(actuator.pin, f"`pin` {of}", usable),
            0,
            self._optional(directions[0], f"`direction_pins` {of}"),
            self._optional(directions[1], f"`direction_pins` {of}"),
            self._optional(actuator.reverse_pin, f"`reverse_pin` {of}", self._pwm_pins),
            self._optional(actuator.enable_pin, f"`enable_pin` {of}"),
        )

    def _optional(self, pin: Pin | None, user: str, usable: Iterable[int] | None = None) -> int:
        return NO_PIN if pin is None else self._take(pin, user, usable or self._outputs)

    def _take(self, pin: Pin | None, user: str, usable: Iterable[int]) -> int:
        if pin is None and self._model == "native":
            return NO_PIN
        free = sorted(number for number in usable if number not in self._users)
        number = self._number(pin)
        if number is not None and number in free:
            self._users[number] = user
            return number
        if pin is None:
            problem = f"The {user} is missing."
        elif number in self._users:
            problem = f"Pin {pin} is both the {self._users[number]} and the {user}."
        elif number is not None and number == self._facts.led_pin:
            problem = f"The {user} cannot be {pin}: the bootloader blinks that pin."
        else:
            problem = f"On the {self._model}, the {user} cannot be {pin}."
        if not free:
            raise InputError(f"{problem} No pin for it is left: use a larger board.")
        raise InputError(f"{problem} Choose from {', '.join(map(self._name, free[:24]))}.")

    def _number(self, pin: Pin | None) -> int | None:
        match = re.fullmatch(r"(A|D|GP|GPIO|)([0-9]{1,3})", str(pin).strip().upper())
        if not match:
            return None
        return self._facts.analog_pins.get(int(match[2])) if match[1] == "A" else int(match[2])

    def _name(self, number: int) -> str:
        names = {pin: f'"A{channel}"' for channel, pin in self._facts.analog_pins.items()}
        return names.get(number, str(number))

    def _check_reference(self) -> None:
        assert self._rig.board
        if self._rig.board.adc_reference != "supply" and not self._facts.is_avr:
            raise InputError(f"The {self._model} has one reference. Remove `board.adc_reference`.")

    def _set_frequency(self, timer: Timer) -> None:
        users = {
            index: actuator
            for index, actuator in enumerate(self._rig.actuators)
            for pins in [self.actuators[index]]
            if not actuator.window_s and {pins.pin, pins.reverse_pwm_pin} & set(timer.pins)
        }
        asked = {actuator.pwm_hz: actuator.name for actuator in users.values() if actuator.pwm_hz}
        if len(asked) > 1 and timer.kind != "fixed":
            raise InputError(
                f"The pins of {' and '.join(map(repr, asked.values()))} share a timer. Give them "
                "the same `pwm_hz`."
            )
        hz = BRIDGE_PWM_HZ if any(each.is_bridge for each in users.values()) else USUAL_PWM_HZ
        for wanted_hz, name in asked.items():
            self._check_frequency(timer, wanted_hz, name)
            hz = round(wanted_hz)
        # A narrow timer takes its nearest frequency, so one value serves a bridge on two timers.
        for index in users:
            self.actuators[index] = self.actuators[index]._replace(pwm_hz=hz)

    def _check_frequency(self, timer: Timer, hz: float, name: str) -> None:
        if timer.kind == "fixed":
            raise InputError(
                f"The {self._model} has one PWM frequency. Remove `pwm_hz` of {name!r}."
            )
        if timer.kind == "wide":
            return
        choices = NARROW_TIMER_HZ if timer.kind == "narrow" else [1 / Clock.of(self._rig).step_s]
        if all(abs(hz / choice - 1) > FREQUENCY_TOLERANCE for choice in choices):
            listed = ", ".join(f"{each:.0f}" for each in choices)
            wide = sorted(
                p for each in self._facts.timers if each.kind == "wide" for p in each.pins
            )
            raise InputError(
                f"The pin of {name!r} gives only {listed} Hz. "
                f"Make that its `pwm_hz`, or move it to one of {', '.join(map(str, wide))}."
            )
