"""Where a rig's socket, state and recordings live. All of it follows from the rig's name."""

import os
import re
import zlib
from pathlib import Path

from looprig_protocol.errors import InputError, LooprigError

RIG_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,47}\Z"
SYSTEM_RUNTIME = Path("/run/looprig")
SYSTEM_STATE = Path("/var/lib/looprig")
SYSTEM_UNITS = Path("/etc/systemd/system")
SERVICE_GROUP = "looprig"
# sockaddr_un holds 104 bytes on macOS and 108 on Linux; the socket's own name needs the rest.
LONGEST_RUNTIME_FOLDER = 88


class RigPaths:
    """The files of one rig: this user's, or the system service's if that is what runs the rig.

    A daemon passes `own`, as it must never take another's folders.
    """

    def __init__(self, name: str, *, own: bool = False) -> None:
        if not re.match(RIG_NAME_PATTERN, name):
            raise InputError(f"The rig's name {name!r} may hold only letters, digits and . _ -")
        self.runtime = _own_runtime_folder(name)
        state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        self.state = Path(state_home) / "looprig" / name
        if not own and _has_system_service(name) and knock(self.command_socket):
            self.runtime, self.state = SYSTEM_RUNTIME / name, SYSTEM_STATE / name

    @property
    def of_system_service(self) -> bool:
        return self.runtime.parent == SYSTEM_RUNTIME

    @property
    def command_socket(self) -> Path:
        return self.runtime / "command"

    @property
    def telemetry_socket(self) -> Path:
        return self.runtime / "telemetry"

    @property
    def recordings(self) -> Path:
        return self.state / "recordings"

    @property
    def keys(self) -> Path:
        return self.state / "keys"

    @property
    def controllers(self) -> Path:
        """Every controller that was loaded and what it learned, named by the file's digest."""
        return self.state / "controllers"

    def controller_file(self, digest: str) -> Path:
        return self.controllers / f"{digest}.onnx"

    def learned_file(self, digest: str) -> Path:
        return self.controllers / f"{digest}.learned.npz"

    @property
    def folder_mode(self) -> int:
        """A user's own group is often everyone's, so only the service's group is let in."""
        return 0o750 if self.of_system_service else 0o700

    def create_runtime_folder(self) -> None:
        self.runtime.parent.mkdir(mode=self.folder_mode, parents=True, exist_ok=True)
        self.check_runtime_folder()
        self.runtime.mkdir(mode=self.folder_mode, exist_ok=True)
        self.runtime.chmod(self.folder_mode)

    def check_runtime_folder(self) -> None:
        """Anyone can make a folder under /tmp first, and then pose as the daemon."""
        parent = self.runtime.parent
        if os.path.lexists(parent) and parent.lstat().st_uid not in (0, _user_id()):
            raise LooprigError(
                f"{parent} belongs to another user. Set XDG_RUNTIME_DIR to a folder of your own."
            )


def unit_name(rig_name: str) -> str:
    return f"looprig@{rig_name}.service"


def knock(path: Path) -> OSError | None:
    """Why nothing listens at a local socket, or None if something does."""
    import socket  # Slow to import, and not needed while all is well.

    if not hasattr(socket, "AF_UNIX"):
        return FileNotFoundError()
    with socket.socket(socket.AF_UNIX) as visitor:
        visitor.settimeout(1)
        try:
            visitor.connect(str(path))
        except OSError as error:
            return error
    return None


def _user_id() -> int:
    return os.getuid() if hasattr(os, "getuid") else 0


def _has_system_service(name: str) -> bool:
    """A private XDG_RUNTIME_DIR, as a demo or a test sets, must never lead to the real rig."""
    chosen = os.environ.get("XDG_RUNTIME_DIR")
    if chosen and Path(chosen) != Path(f"/run/user/{_user_id()}"):
        return False
    return any(map(os.path.lexists, (SYSTEM_RUNTIME / name, SYSTEM_UNITS / f"{unit_name(name)}.d")))


def _own_runtime_folder(name: str) -> Path:
    home = os.environ.get("XDG_RUNTIME_DIR")
    temporary = Path(f"/tmp/looprig-{_user_id()}")
    folder = Path(home) / "looprig" / name if home else temporary / name
    if len(os.fsencode(folder)) > LONGEST_RUNTIME_FOLDER:
        return temporary / f"{name}-{zlib.crc32(os.fsencode(folder)):08x}"
    return folder
