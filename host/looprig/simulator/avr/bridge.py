"""Builds and loads the bridge to simavr, and builds the bootloader. Both are cached."""

import ctypes
import functools
import os
import platform
import subprocess
from ctypes import POINTER, c_bool, c_char_p, c_double, c_size_t, c_uint8, c_uint32, c_void_p
from pathlib import Path

from looprig.flashing.project import checksum_of, exclusively
from looprig.flashing.toolchain import ARDUINO_FOLDER, INSTALL_TOOLCHAIN, has_system_toolchain
from looprig.simulator.native_build import cache_folder, firmware_folder
from looprig_protocol.errors import LooprigError

INSTALL_EMULATOR = f"{INSTALL_TOOLCHAIN} g++ libsimavr-dev libelf-dev"
BOOTLOADER_ADDRESS = 0x7E00
RAM = slice(0x100, 0x900)
FLASH_BYTES = 0x8000


class State(ctypes.Structure):
    """Mirrors State in firmware/ports/simavr/emulator.h."""

    _fields_ = (
        ("memory", POINTER(c_uint8 * RAM.stop)),
        ("flash", POINTER(c_uint8 * FLASH_BYTES)),
        ("cycles", ctypes.c_uint64),
        ("sleeping_cycles", ctypes.c_uint64),
        ("overruns", c_uint32),
        ("byte_cycles", c_uint32),
        ("phase", c_uint32),
        ("steps", c_uint32),
        ("high_steps", c_uint32 * 20),
    )


def has_emulator() -> bool:
    return has_system_toolchain() and Path("/usr/include/simavr/sim_avr.h").exists()


@functools.cache
def bridge_library() -> ctypes.CDLL:
    if not has_emulator():
        raise LooprigError(f"The AVR emulator is missing. On Debian, run: {INSTALL_EMULATOR}")
    sources = sorted((firmware_folder() / "ports/simavr").iterdir())
    target = cache_folder() / "emulator" / f"bridge-{platform.machine()}-{checksum_of(sources)}.so"
    compiler = [os.environ.get("CXX", "c++"), "-std=c++11", "-O2", "-shared", "-fPIC"]
    units = [str(file) for file in sources if file.suffix == ".cpp"]
    _make(target, [*compiler, *units, "-lsimavr", "-lelf", "-o"])
    library = ctypes.CDLL(str(target))
    handle = c_void_p
    for function, result, arguments in (
        (library.bridge_create, handle, (POINTER(State), c_double, c_uint32, c_uint32, c_uint32)),
        (library.bridge_destroy, None, (handle,)),
        (library.bridge_wire_analog, None, (handle, c_uint8, c_uint8)),
        (library.bridge_wire_encoder, None, (handle, c_uint8, c_uint8, c_uint8)),
        (library.bridge_hold_low, None, (handle, c_uint8, c_bool)),
        (library.bridge_skip_edge, None, (handle, c_uint8)),
        (library.bridge_forget_positions, None, (handle,)),
        (library.bridge_reset, None, (handle, c_uint8)),
        (library.bridge_hang, None, (handle,)),
        (library.bridge_run, None, (handle, c_uint32, POINTER(ctypes.c_int32))),
        (library.bridge_run_until_heard, None, (handle,)),
        (library.bridge_receive, None, (handle, c_char_p, c_size_t)),
        (library.bridge_take_output, c_size_t, (handle, c_char_p, c_size_t)),
    ):
        function.restype, function.argtypes = result, arguments
    return library


def bootloader_code() -> bytes:
    """Optiboot from its source, since the packaged image overflows the boot section."""
    source = ARDUINO_FOLDER / "bootloaders/optiboot/optiboot.c"
    program = cache_folder() / "emulator" / f"optiboot-{checksum_of([source])}.elf"
    options = (
        "-mmcu=atmega328p -DF_CPU=16000000L -DBAUD_RATE=115200 -DLED_START_FLASHES=0 -Os -mrelax "
        "-fno-inline-small-functions -fno-split-wide-types -nostartfiles -nostdlib "
        f"-Wl,--section-start=.text={BOOTLOADER_ADDRESS:#x},--section-start=.version=0x7ffe"
    )
    _make(program, ["avr-gcc", *options.split(), str(source), "-o"])
    return machine_code(program, "-j", ".text", "-j", ".version")


def machine_code(program: Path, *options: str) -> bytes:
    """The flash contents that an ELF or Intel hex file holds, from its lowest address."""
    binary = program.with_suffix(".bin")
    _make(binary, ["avr-objcopy", *options, "-O", "binary", str(program)])
    return binary.read_bytes()


def _make(target: Path, command: list[str]) -> None:
    """`command` takes the file to write as its last word."""
    with exclusively(target.parent):
        if target.exists():
            return
        partial = target.with_suffix(".partial")
        result = subprocess.run([*command, str(partial)], capture_output=True, text=True)
        if result.returncode:
            raise LooprigError(
                f"{command[0]} failed to build {target.name}: {result.stderr[-2000:]}"
            )
        partial.replace(target)
