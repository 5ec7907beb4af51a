"""The pseudo-terminal that stands in for a board's serial port."""

import os
import select
import tty
from pathlib import Path

from looprig_daemon.serial_port import is_stale_link, is_terminal_link
from looprig_protocol.errors import InputError, LooprigError

# With no host the terminal is always "ready", so it has to be looked at by the clock.
UNATTACHED_POLL_S = 0.005
UNPLUGGED = -1


class Terminal:
    """`link` becomes a symbolic link to it."""

    def __init__(self, link: Path) -> None:
        _check_free(link)
        self.link = link
        self.attached = False
        """Whether a host has the port open."""
        self.descriptor = UNPLUGGED
        self.set_plugged(True)

    def set_plugged(self, plugged: bool) -> None:
        if plugged and self.descriptor == UNPLUGGED:
            self.descriptor, other_end = os.openpty()
            tty.setraw(other_end)
            self._name = os.ttyname(other_end)
            os.close(other_end)
            os.set_blocking(self.descriptor, False)
            self.link.unlink(missing_ok=True)
            self.link.symlink_to(self._name)
        elif not plugged and self.descriptor != UNPLUGGED:
            if self.link.is_symlink() and str(self.link.readlink()) == self._name:
                self.link.unlink()
            os.close(self.descriptor)
            self.descriptor, self.attached = UNPLUGGED, False

    def read(self, timeout_s: float) -> bytes:
        if self.attached:
            select.select([self.descriptor], [], [], timeout_s)
        try:
            data = os.read(self.descriptor, 4096)
        except BlockingIOError:
            self.attached = True
            return b""
        except OSError:
            data = b""
        self.attached = bool(data)
        if not data:
            select.select([], [], [], min(timeout_s, UNATTACHED_POLL_S))
        return data

    def write(self, data: bytes, patience_s: float = 0.0) -> None:
        """What no host takes within `patience_s` is lost, as on a real port."""
        while data and self.attached:
            try:
                data = data[os.write(self.descriptor, data) :]
            except BlockingIOError:
                if not select.select([], [self.descriptor], [], patience_s)[1]:
                    return
            except OSError:
                return

    def close(self) -> None:
        self.set_plugged(False)


def _check_free(link: Path) -> None:
    is_ours = is_terminal_link(link)
    if (os.path.lexists(link) and not is_ours) or link.is_relative_to("/dev"):
        raise InputError(
            f"{link} is a real device or file. To simulate, set `board.port` to a new name such "
            'as "rig.tty".'
        )
    if not link.parent.is_dir():
        raise InputError(f"The folder of `board.port`, {link.parent}, does not exist. Create it.")
    if is_ours and not is_stale_link(link):
        raise LooprigError(f"Another simulator is running at {link}. End it, or remove the link.")
