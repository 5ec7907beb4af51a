"""Hands faults to a simulator that is already running."""

import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.paths import RigPaths

LONGEST_FAULT = 1024
DONE = "done"


@contextmanager
def accepting_faults(rig_name: str, accept: Callable[[str], None]) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            try:
                accept(self.rfile.readline(LONGEST_FAULT).decode().strip())
                self.wfile.write(DONE.encode())
            except LooprigError as error:
                self.wfile.write(str(error).encode())

    paths = RigPaths(rig_name, own=True)
    paths.create_runtime_folder()
    path = paths.runtime / "simulator"
    path.unlink(missing_ok=True)
    server = socketserver.UnixStreamServer(str(path), Handler)
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def inject(rig_name: str, fault: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        try:
            connection.connect(str(RigPaths(rig_name, own=True).runtime / "simulator"))
        except (FileNotFoundError, ConnectionRefusedError):
            raise LooprigError(
                f"No simulator is running for the rig {rig_name!r}. Start `looprig sim`."
            ) from None
        connection.sendall(f"{fault}\n".encode())
        with connection.makefile(encoding="utf-8") as reply:
            if (answer := reply.read()) != DONE:
                raise InputError(answer)
