"""The way to a daemon on this machine, and why it can be blocked."""

from pathlib import Path
from typing import Protocol

import zmq

from looprig_protocol.errors import LooprigError
from looprig_protocol.paths import SERVICE_GROUP, RigPaths, knock, unit_name
from looprig_protocol.rig_source import read_rig_name


class NoDaemon(LooprigError):
    """Nothing listens where the daemon should."""


class Route(Protocol):
    def connect(self, socket: "zmq.Socket[bytes]") -> None:
        """A SUB socket goes to the telemetry, and any other to the commands."""

    def explain(self, event: int) -> LooprigError:
        """Why a connection ended with this monitor event before its handshake was done."""


class LocalRoute:
    def __init__(self, rig: Path) -> None:
        self._name = read_rig_name(rig)

    def connect(self, socket: "zmq.Socket[bytes]") -> None:
        if not zmq.has("ipc"):
            raise NoDaemon("No daemon can run on this system. Reach one with --connect.")
        paths = RigPaths(self._name)
        paths.check_runtime_folder()
        path = paths.telemetry_socket if socket.type == zmq.SUB else paths.command_socket
        socket.connect(f"ipc://{path}")

    def explain(self, event: int) -> LooprigError:
        paths = RigPaths(self._name)
        if isinstance(knock(paths.command_socket), PermissionError):
            mend = (
                f"Join its group with `sudo usermod -aG {SERVICE_GROUP} $USER`, and log in again."
                if paths.of_system_service
                else "It is another user's. A rig is shared as a system service, or by keys."
            )
            return LooprigError(f"No permission to open {paths.command_socket}. {mend}")
        start = (
            f"sudo systemctl start {unit_name(self._name)}"
            if paths.of_system_service
            else "looprig daemon"
        )
        return NoDaemon(
            f"No daemon is running for the rig {self._name!r}. Start one with `{start}`."
        )
