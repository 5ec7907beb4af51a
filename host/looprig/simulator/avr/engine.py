"""An Uno with the rig's parts wired to its pins."""

import ctypes
import re
import struct
from collections.abc import Sequence

from looprig.flashing.project import Project
from looprig.simulator.avr.bridge import (
    BOOTLOADER_ADDRESS,
    RAM,
    State,
    bootloader_code,
    bridge_library,
    machine_code,
)
from looprig.simulator.avr.drivers import Driver
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig
from looprig_protocol.serial.boards import AVR_HZ, model_of
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.messages import ARMED, NO_PIN
from looprig_protocol.serial.pins import Pins
from looprig_protocol.serial.scaling import Clock

REFERENCE_MV = {"supply": 5000, "external": 3300, "internal": 1100}
FIRST_ANALOG_PIN = 14
POWER_ON, RESET_PIN = 1, 2
MODE_PROBE = 0x4B
ORIGIN_MARK = b"origin:\0"
UNUSED_RAM = re.compile(b"\xa5+")
OUTPUT_BYTES = 2**16


class AvrEngine:
    def __init__(
        self,
        rig: Rig,
        *,
        reset_on_open: bool = False,
        blank: bool = False,
        generic: bool = False,
        first_tick: int = 0,
        first_count: int = 0,
    ) -> None:
        if not rig.board or rig.board.model not in ("uno", "nano"):
            raise InputError(
                f"The emulated chip is an uno or a nano, but `board.model` is {model_of(rig)!r}. "
                "Change that, or use `--engine native`."
            )
        configuration(rig)  # The image is built only for a rig and a baud rate that can run.
        self._library = bridge_library()
        self._reset_on_open = reset_on_open
        self._output = ctypes.create_string_buffer(OUTPUT_BYTES)
        self._counts = (ctypes.c_int32 * len(rig.board_sensors))()
        self._applies_on_arrival = rig.delay_ticks == 0
        self.state, clock = State(), Clock.of(rig)
        self._chip = self._library.bridge_create(
            self.state,
            clock.step_s * AVR_HZ,
            clock.steps_per_tick,
            REFERENCE_MV[rig.board.adc_reference],
            BOOTLOADER_ADDRESS,
        )
        self.memory = memoryview(self.state.memory.contents).cast("B")
        self._load(BOOTLOADER_ADDRESS, bootloader_code())
        if not blank:
            project = Project(rig.board.baud, offline=True)
            image = project.image("generic_uno" if generic else rig.board.model)
            self._load(0, machine_code(image, "-I", "ihex"))
            self._set_origin(first_tick, first_count)
        self._wire(rig)
        self.reset()

    def __del__(self) -> None:
        if hasattr(self, "_chip"):
            self._library.bridge_destroy(self._chip)

    def reset(self) -> None:
        self._library.bridge_reset(self._chip, POWER_ON)
        self._library.bridge_forget_positions(self._chip)

    def on_port_opened(self) -> None:
        if self._reset_on_open:
            self._library.bridge_reset(self._chip, RESET_PIN)

    def hang(self) -> None:
        self._library.bridge_hang(self._chip)

    def lose_counts(self, channel: int) -> None:
        first_user = self._pins.sensors.index(self._pins.sensors[channel])
        self._library.bridge_skip_edge(self._chip, first_user)

    @property
    def emergency_stop(self) -> bool:
        return self._emergency_stop

    @emergency_stop.setter
    def emergency_stop(self, pressed: bool) -> None:
        self._emergency_stop = pressed
        if self._pins.emergency_stop != NO_PIN:
            self._library.bridge_hold_low(self._chip, self._pins.emergency_stop, not pressed)

    def receive(self, data: bytes) -> None:
        self._library.bridge_receive(self._chip, data, len(data))
        if self._applies_on_arrival:  # The plant gets the duties before the next run.
            self._library.bridge_run_until_heard(self._chip)

    def take_output(self) -> bytes:
        size = self._library.bridge_take_output(self._chip, self._output, OUTPUT_BYTES)
        return ctypes.string_at(self._output, size)

    def run(self, steps: int, counts: Sequence[int]) -> None:
        self._counts[:] = list(counts)
        self._library.bridge_run(self._chip, steps, self._counts)

    @property
    def duties(self) -> Sequence[float] | None:
        duties = []
        for driver in self._drivers:
            if (duty := driver.duty(self.memory, self._relay_share(driver))) is None:
                return None
            duties.append(duty)
        return duties

    @property
    def mode(self) -> int:
        return self.memory[MODE_PROBE]

    @property
    def phase(self) -> int:
        return int(self.state.phase)

    @property
    def used_ram_bytes(self) -> int:
        """Variables, and the deepest that the stack has been."""
        ram = bytes(self.memory[RAM])
        return len(ram) - max(map(len, UNUSED_RAM.findall(ram)), default=0)

    def _relay_share(self, driver: Driver) -> float | None:
        if driver.actuator.window_s and self.state.steps and self.mode in ARMED:
            return float(self.state.high_steps[driver.pins.pin] / self.state.steps)
        return None

    def _load(self, address: int, code: bytes) -> None:
        self.state.flash.contents[address : address + len(code)] = code

    def _set_origin(self, tick: int, count: int) -> None:
        """See firmware/ports/avr/origin.h. The generic port always starts at 0."""
        flash = self.state.flash.contents
        if (found := bytes(flash).find(ORIGIN_MARK)) >= 0:
            struct.pack_into("<II", flash, found + len(ORIGIN_MARK), tick % 2**32, count % 2**32)

    def _wire(self, rig: Rig) -> None:
        pins = self._pins = Pins(rig)
        self._drivers = list(map(Driver, rig.actuators, pins.actuators))
        for sensor, (first, second) in enumerate(pins.sensors):
            if second == NO_PIN:
                self._library.bridge_wire_analog(self._chip, sensor, first - FIRST_ANALOG_PIN)
            elif pins.sensors.index((first, second)) == sensor:
                self._library.bridge_wire_encoder(self._chip, sensor, first, second)
        self.emergency_stop = False
