"""Compiles the firmware core for this computer. The build hook runs it too, so it stands alone."""

import os
import platform
import subprocess
import sys
import zlib
from pathlib import Path


def firmware_folder() -> Path:
    """The firmware's sources: inside an installed wheel, or beside a checkout's packages."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "firmware_sources"
    return installed if installed.is_dir() else package.parent.parent / "firmware"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "looprig"


def firmware_files(firmware: Path) -> list[Path]:
    def is_source(file: Path) -> bool:
        hidden = any(part[0] in "._" for part in file.relative_to(firmware).parts)
        return file.is_file() and not hidden and file.name != "build_hook.py"

    return sorted(filter(is_source, firmware.rglob("*")))


def build_native_core(firmware: Path, into: Path) -> Path:
    """Builds only if no library of these very sources is there yet."""
    sources = sorted([*firmware.glob("core/*"), *firmware.glob("ports/native/*")])
    checksum = zlib.crc32(b"".join(file.read_bytes() for file in sources))
    name = f"native-{sys.platform}-{platform.machine()}-{checksum:08x}.so"
    for library in (firmware / ".build" / name, into / name):
        if library.exists():
            return library
    into.mkdir(parents=True, exist_ok=True)
    partial = into / f"{name}.{os.getpid()}"
    compiler = [os.environ.get("CXX", "c++"), "-std=c++11", "-O2", "-shared", "-fPIC"]
    units = [str(file) for file in sources if file.suffix == ".cpp"]
    command = [*compiler, f"-I{firmware / 'core'}", *units, "-o", str(partial)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise OSError(f"the C++ compiler failed: {result.stderr[-2000:]}")
    return partial.replace(into / name)
