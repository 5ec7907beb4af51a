"""The Arduino core, from where Debian's arduino-core-avr puts it."""

import os

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
arduino = os.environ["LOOPRIG_ARDUINO_FOLDER"]
core = f"{arduino}/cores/arduino"
env.Append(
    CPPPATH=[core, f"{arduino}/variants/{env.BoardConfig().get('build.variant')}"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU"), ("ARDUINO", 10808), "ARDUINO_ARCH_AVR"],
    # gcc 5.4's float.h defines it for C alone.
    CXXFLAGS=["-DDECIMAL_DIG=__DECIMAL_DIG__"],
)
env.Prepend(LIBS=[env.BuildLibrary("$BUILD_DIR/arduino", core)])
