"""The firmware core, compiled for this computer."""

import ctypes
import functools
from collections.abc import Sequence

from looprig.simulator.native_build import build_native_core, cache_folder, firmware_folder
from looprig_protocol.errors import LooprigError

CHANNELS = 8
OUTPUT_BYTES = 2**16
# As on an AVR, where a step is 1 ms.
WATCHDOG_STEPS = 64
Readings = ctypes.c_int32 * CHANNELS


class Pins(ctypes.Structure):
    """Mirrors Pins in firmware/ports/native/native.cpp."""

    _fields_ = (
        ("readings", Readings),
        ("duties", ctypes.c_uint16 * CHANNELS),
        ("mode", ctypes.c_uint8),
        ("driven", ctypes.c_bool),
        ("tick", ctypes.c_uint32),
        ("phase", ctypes.c_uint32),
        ("emergency_stop", ctypes.c_bool),
        ("lost_counts", ctypes.c_bool * CHANNELS),
        ("levels", ctypes.c_int32 * 256),
    )


def declare(library: ctypes.CDLL) -> ctypes.CDLL:
    handle, size = ctypes.c_void_p, ctypes.c_size_t
    for function, result, arguments in (
        (library.looprig_boot, handle, (ctypes.POINTER(Pins), ctypes.c_uint32)),
        (library.looprig_destroy, None, (handle,)),
        (library.looprig_receive, None, (handle, ctypes.c_char_p, size)),
        (library.looprig_run, None, (handle, ctypes.c_uint32, Readings)),
        (library.looprig_take_output, size, (handle, ctypes.c_char_p, size)),
    ):
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def native_library() -> ctypes.CDLL:
    try:
        return declare(ctypes.CDLL(str(build_native_core(firmware_folder(), cache_folder()))))
    except OSError as error:
        raise LooprigError(
            f"The simulated board needs a C++ compiler ({error}). Install one, such as g++."
        ) from None


class NativeEngine:
    def __init__(
        self, actuators: int, first_tick: int = 0, library: ctypes.CDLL | None = None
    ) -> None:
        self._library = library or native_library()
        self._actuators, self._first_tick = actuators, first_tick
        self._output = ctypes.create_string_buffer(OUTPUT_BYTES)
        self._readings = Readings()
        self._steps_to_watchdog: int | None = None
        self.pins = Pins()
        self._board = self._library.looprig_boot(self.pins, first_tick)

    def __del__(self) -> None:
        if hasattr(self, "_board"):
            self._library.looprig_destroy(self._board)

    def reset(self) -> None:
        self._steps_to_watchdog = None
        self._library.looprig_destroy(self._board)
        self._board = self._library.looprig_boot(self.pins, self._first_tick)

    def on_port_opened(self) -> None:
        """The native board has no reset line."""

    def hang(self) -> None:
        self._steps_to_watchdog = WATCHDOG_STEPS

    def lose_counts(self, channel: int) -> None:
        self.pins.lost_counts[channel] = True

    @property
    def emergency_stop(self) -> bool:
        return bool(self.pins.emergency_stop)

    @emergency_stop.setter
    def emergency_stop(self, pressed: bool) -> None:
        self.pins.emergency_stop = pressed

    def receive(self, data: bytes) -> None:
        if self._steps_to_watchdog is None:
            self._library.looprig_receive(self._board, data, len(data))

    def take_output(self) -> bytes:
        size = self._library.looprig_take_output(self._board, self._output, OUTPUT_BYTES)
        return ctypes.string_at(self._output, size)

    def run(self, steps: int, counts: Sequence[int]) -> None:
        if self._steps_to_watchdog is not None:
            self._steps_to_watchdog -= steps
            if self._steps_to_watchdog <= 0:
                self.reset()
            return
        self._readings[: len(counts)] = list(counts)
        self._library.looprig_run(self._board, steps, self._readings)

    @property
    def duties(self) -> Sequence[float] | None:
        return self.pins.duties[: self._actuators] if self.pins.driven else None

    @property
    def mode(self) -> int:
        return int(self.pins.mode)

    @property
    def phase(self) -> int:
        return int(self.pins.phase)
