"""The firmware as a PlatformIO project, built in the cache under its sources' checksum."""

import contextlib
import os
import signal
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from looprig.flashing.toolchain import (
    INSTALL_TOOLCHAIN,
    registry_environment,
    system_environment,
)
from looprig.simulator.native_build import cache_folder, firmware_files, firmware_folder
from looprig_protocol.errors import LooprigError

REGISTRY_FAILURES = ("HTTPClientError", "InternetConnectionError", "VCSBaseException")


def checksum_of(files: Iterable[Path]) -> str:
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


@contextlib.contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other processes from building in it meanwhile."""
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Project:
    """With `offline`, the distribution's AVR toolchain stands in for PlatformIO's."""

    def __init__(self, baud: int, offline: bool) -> None:
        self._baud, self._offline = baud, offline
        sources = [file for file in firmware_files(firmware_folder()) if "simavr" not in file.parts]
        name = f"firmware-{checksum_of(sources)}-{baud}-{'system' if offline else 'registry'}"
        self.folder = cache_folder() / name

    def build(self, *environments: str) -> None:
        """With none named, it builds the defaults of platformio.ini."""
        status, output = self.run([f"--environment={name}" for name in environments])
        if status and any(word in output for word in REGISTRY_FAILURES):
            raise LooprigError(
                "PlatformIO could not download its toolchain. Connect to the internet (and have "
                f"git, for a Pico); or, for an AVR board, run: {INSTALL_TOOLCHAIN}"
            )
        if status:
            raise LooprigError(f"The firmware did not build. PlatformIO's log is {self.log}.")

    def image(self, environment: str) -> Path:
        """An AVR board's Intel hex file, built on first use."""
        image = self.folder / "build" / environment / "firmware.hex"
        with exclusively(self.folder):
            built = image.exists()
        if not built:
            self.build(environment)
        return image

    @property
    def log(self) -> Path:
        return self.folder / "platformio.log"

    def run(
        self, options: list[str], hopeless: Callable[[str], bool] = lambda _: False
    ) -> tuple[int, str]:
        """The status and output of `pio run`, which is ended once its output is `hopeless`."""
        command = [sys.executable, "-P", "-m", "platformio", "run", *options]
        with exclusively(self.folder):
            process = subprocess.Popen(
                command,
                cwd=self._writable_sources(),
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,
            )
            output = ""
            try:
                for line in process.stdout or ():
                    if hopeless(output := output + line):
                        break
                else:
                    process.wait()
            finally:
                # The uploader is PlatformIO's grandchild, and must not keep the port.
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                process.communicate()
            self.log.write_text(output)
        return process.returncode, output

    def _writable_sources(self) -> Path:
        """PlatformIO refuses a project folder that is read-only, as an installed one may be."""
        copy = self.folder / "sources"
        for file in firmware_files(firmware_folder()):
            target = copy / file.relative_to(firmware_folder())
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes())
        return copy

    def _environment(self) -> dict[str, str]:
        base = system_environment(self.folder / "core") if self._offline else registry_environment()
        return base | {
            "PLATFORMIO_WORKSPACE_DIR": str(self.folder),
            "PLATFORMIO_BUILD_FLAGS": f"-DLOOPRIG_BAUD={self._baud}",
        }
