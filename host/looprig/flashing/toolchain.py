"""Where PlatformIO gets its compiler: from the distribution, or from its own registry."""

import json
import os
import shutil
from pathlib import Path

from looprig.simulator.native_build import firmware_folder

ARDUINO_FOLDER = Path("/usr/share/arduino/hardware/arduino/avr")
INSTALL_TOOLCHAIN = "sudo apt-get install gcc-avr avr-libc arduino-core-avr avrdude"
QUIET = {
    "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
    "PLATFORMIO_SETTING_CHECK_PLATFORMIO_INTERVAL": "36500",
}


def has_system_toolchain() -> bool:
    return ARDUINO_FOLDER.is_dir() and all(map(shutil.which, ("avr-g++", "avrdude")))


def registry_environment() -> dict[str, str]:
    return os.environ | QUIET


def system_environment(core: Path) -> dict[str, str]:
    """Makes `core` a PlatformIO home that already holds all that an AVR build would download."""
    from platformio.dependencies import get_core_dependencies

    scons, platform = core / "packages/tool-scons", core / "platforms/atmelavr"
    scons.mkdir(parents=True, exist_ok=True)
    (scons / "scons.py").write_text("import SCons.Script\n\nSCons.Script.main()\n")
    package = {"name": scons.name, "version": get_core_dependencies()[scons.name].lstrip("~^")}
    (scons / "package.json").write_text(json.dumps(package))
    _mark_installed(scons, "tool", package["version"])
    # Without their modes, since an installed wheel may be read-only.
    for source in (firmware_folder() / "system_platform").rglob("*.*"):
        if source.suffix in (".json", ".py"):
            copy = platform / source.relative_to(firmware_folder() / "system_platform")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    _mark_installed(
        platform, "platform", json.loads((platform / "platform.json").read_bytes())["version"]
    )
    settings = {"PLATFORMIO_CORE_DIR": str(core), "LOOPRIG_ARDUINO_FOLDER": str(ARDUINO_FOLDER)}
    return registry_environment() | settings


def _mark_installed(folder: Path, kind: str, version: str) -> None:
    spec = {"owner": "platformio", "name": folder.name}
    record = {"type": kind, "name": folder.name, "version": version, "spec": spec}
    (folder / ".piopm").write_text(json.dumps(record))
