"""Builds with the avr-gcc, and uploads with the avrdude, that are on the PATH."""

import subprocess

from platformio.public import list_serial_ports
from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

LEONARDO_RESET_BAUD = 1200


def upload(target, source, env):
    port = env.subst("$UPLOAD_PORT")
    if env["UPLOAD_PROTOCOL"] == "avr109":
        before = list_serial_ports()
        env.TouchSerialPort(port, LEONARDO_RESET_BAUD)
        port = env.WaitForNewSerialPort(before)
    options = env.subst("-p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -D").split()
    return subprocess.call(["avrdude", *options, "-P", port, "-U", f"flash:w:{source[0]}:i"])


env = DefaultEnvironment()
both = ["-mmcu=$BOARD_MCU", "-Os", "-flto"]
env.Replace(
    AR="avr-gcc-ar",
    RANLIB="avr-gcc-ranlib",
    CC="avr-gcc",
    CXX="avr-g++",
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
    SIZETOOL="avr-size",
    SIZECHECKCMD="$SIZETOOL -A -d $SOURCES",
    SIZEPROGREGEXP=r"^(?:\.text|\.data)\s+(\d+).*",
    SIZEDATAREGEXP=r"^(?:\.data|\.bss|\.noinit)\s+(\d+).*",
)
env.Append(
    ASPPFLAGS=["-mmcu=$BOARD_MCU"],
    CCFLAGS=[*both, "-Wall", "-ffunction-sections", "-fdata-sections"],
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"],
    LINKFLAGS=[*both, "-Wl,--gc-sections"],
)
image = env.Command(
    "$BUILD_DIR/firmware.hex", env.BuildProgram(), "avr-objcopy -O ihex -R .eeprom $SOURCE $TARGET"
)
AlwaysBuild(env.Alias("upload", image, env.VerboseAction(upload, "Uploading")))
Default(image)
