"""Whether the serial port is there, and ours to open. It is not opened: that resets an Uno."""

import contextlib
import os
import shlex
from pathlib import Path

from looprig.doctor.findings import Examination

BY_ID = Path("/dev/serial/by-id")
GROUP_ACCESS = 0o060


def check_port(found: Examination, port: Path) -> bool:
    if not port.exists():
        from serial.tools.list_ports import comports  # --connect needs no serial library.

        plugged = [str(_lasting_name(Path(each.device))) for each in comports() if each.vid]
        mend = (
            f"Set `board.port` to one that is plugged in: {', '.join(plugged)}."
            if plugged
            else "Plug the board in with a data cable, or start `looprig sim`."
        )
        found.add("port", "failed", f"{port} does not exist. {mend}")
        return False
    if not port.is_char_device():
        found.add("port", "failed", f"{port} is not a serial device. Check `board.port`.")
        return False
    if (lasting := _lasting_name(port)) != port and not port.is_symlink():
        found.add("port", "warning", f"{port} may get another number. Use {lasting}.")
    else:
        found.add("port", "ok", str(port))
    return True


def check_permissions(found: Examination, port: Path) -> bool:
    if os.access(port, os.R_OK | os.W_OK):
        found.add("permissions", "ok", "You may read and write the port.")
        return True
    device, mend = port.stat(), "No group may: give it to `dialout` with a udev rule."
    if device.st_gid and device.st_mode & GROUP_ACCESS == GROUP_ACCESS:
        with contextlib.suppress(KeyError):  # The group has no name.
            mend = f"Run `sudo usermod -aG {shlex.quote(port.group())} $USER`, and log in again."
    found.add("permissions", "failed", f"You may not open {port}. {mend}")
    return False


def _lasting_name(port: Path) -> Path:
    links = (link for link in sorted(BY_ID.glob("*")) if link.resolve() == port.resolve())
    return next(links, port)
