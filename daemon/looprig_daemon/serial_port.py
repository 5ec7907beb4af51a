"""The serial port: opened and configured by pyserial, then used as a raw descriptor."""

import contextlib
import errno
import os
import termios
from pathlib import Path

import serial

from looprig_protocol.errors import LooprigError

READ_BYTES = 4096
LINK_MAKING_S = 0.1


class PortError(LooprigError):
    """The port cannot be opened, or has gone."""


class PortBusy(PortError):
    """Another program holds the port."""


def is_terminal_link(port: Path) -> bool:
    return port.is_symlink() and str(port.readlink()).startswith(("/dev/pts/", "/dev/ttys"))


def is_stale_link(port: Path) -> bool:
    """A killed simulator leaves its link, and someone's new terminal may get the same number."""
    return is_terminal_link(port) and (
        not port.exists() or port.stat().st_ctime > port.lstat().st_ctime + LINK_MAKING_S
    )


class SerialPort:
    def __init__(self, path: str, baud: int) -> None:
        try:
            if is_stale_link(Path(path)):
                raise FileNotFoundError(errno.ENOENT, path)
            self._serial = serial.Serial(path, baud, timeout=0, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            raise _explain(path, error) from None
        try:
            self._serial.set_low_latency_mode(True)
        except (ValueError, NotImplementedError):
            pass  # Only some USB bridges have the mode.
        self.path = path
        self.descriptor: int = self._serial.fileno()
        self._cut_short = True

    def read(self) -> bytes:
        """All that has come. Call it when the descriptor is ready."""
        try:
            data = part = os.read(self.descriptor, READ_BYTES)
            while len(part) > READ_BYTES // 2:
                part = os.read(self.descriptor, READ_BYTES)
                data += part
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        if not data:
            raise PortError(f"{self.path} has gone. Plug the board in again.")
        return data

    def write(self, frame: bytes) -> None:
        """Drops what does not fit, as a late frame is no use."""
        if self._cut_short:
            frame = b"\0" + frame
        try:
            self._cut_short = os.write(self.descriptor, frame) < len(frame)
        except OSError:
            self._cut_short = True

    def make_room(self) -> None:
        """If the board has stopped reading, throws away what is waiting for it."""
        if self._cut_short:
            try:
                self._serial.reset_output_buffer()
            except termios.error:
                pass  # The next read reports a port that has gone.

    def close(self) -> None:
        self.make_room()
        self._serial.close()


def _explain(path: str, error: Exception) -> PortError:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        return PortError(f"Waiting for {path}. Plug the board in, or start `looprig sim`.")
    if code == errno.EACCES:
        return PortError(f"No permission to open {path}. Join its group, usually `dialout`.")
    if code in (errno.EAGAIN, errno.EBUSY):
        return PortBusy(f"{path} is held by {_holder(path)}. End that first.")
    return PortError(f"{path} does not open as a serial port ({error}). Check `board.port`.")


def _holder(path: str) -> str:
    with contextlib.suppress(OSError):
        port = Path(path).stat()
        identity = f"{os.major(port.st_dev):02x}:{os.minor(port.st_dev):02x}:{port.st_ino}"
        for lock in map(str.split, Path("/proc/locks").read_text().splitlines()):
            if lock[5] == identity:
                words = Path(f"/proc/{lock[4]}/cmdline").read_text().rstrip("\0").split("\0")
                is_ours = "looprig_daemon.loop" in words
                name = f"the daemon of the rig {words[-1]!r}" if is_ours else words[0]
                return f"{name}, process {lock[4]}"
    return "another program"
