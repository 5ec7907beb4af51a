"""Where a rig's socket, state and recordings live. All of it follows from the rig's name."""

import os
import re
import zlib
from pathlib import Path

from looprig_protocol.errors import InputError, LooprigError

RIG_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,47}\Z"
SYSTEM_RUNTIME = Path("/run/looprig")
SYSTEM_STATE = Path("/var/lib/looprig")
# sockaddr_un holds 104 bytes on macOS and 108 on Linux; the socket's own name needs the rest.
LONGEST_RUNTIME_FOLDER = 88


class RigPaths:
    """The files of one rig, for this user or for the system service that runs it."""

    def __init__(self, name: str) -> None:
        if not re.match(RIG_NAME_PATTERN, name):
            raise InputError(f"The rig's name {name!r} may hold only letters, digits and . _ -")
        self.runtime = _own_runtime_folder(name)
        state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        self.state = Path(state_home) / "looprig" / name
        if not self.command_socket.exists() and (SYSTEM_RUNTIME / name).exists():
            self.runtime, self.state = SYSTEM_RUNTIME / name, SYSTEM_STATE / name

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
    def controllers(self) -> Path:
        """Every controller that was loaded and what it learned, named by the file's digest."""
        return self.state / "controllers"

    def controller_file(self, digest: str) -> Path:
        return self.controllers / f"{digest}.onnx"

    def learned_file(self, digest: str) -> Path:
        return self.controllers / f"{digest}.learned.npz"

    def create_runtime_folder(self) -> None:
        """Make the sockets' folder, closed to all but its owner and group."""
        self.runtime.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        self.runtime.mkdir(mode=0o750, exist_ok=True)
        self.check_runtime_folder()

    def check_runtime_folder(self) -> None:
        """Anyone can make a folder under /tmp first, and then pose as the daemon."""
        parent = self.runtime.parent
        if parent.exists() and parent.lstat().st_uid not in (0, os.getuid()):
            raise LooprigError(
                f"{parent} belongs to another user. Set XDG_RUNTIME_DIR to a folder of your own."
            )


def _own_runtime_folder(name: str) -> Path:
    home = os.environ.get("XDG_RUNTIME_DIR")
    temporary = Path(f"/tmp/looprig-{os.getuid()}")
    folder = Path(home) / "looprig" / name if home else temporary / name
    if len(os.fsencode(folder)) > LONGEST_RUNTIME_FOLDER:
        return temporary / f"{name}-{zlib.crc32(os.fsencode(folder)):08x}"
    return folder
