"""Loopback ports for tests."""

import contextlib
import socket


def free_ports():
    """The first of two in a row, as a rig needs."""
    while True:
        with socket.socket() as first, socket.socket() as second, contextlib.suppress(OSError):
            first.bind(("127.0.0.1", 0))
            second.bind(("127.0.0.1", (port := first.getsockname()[1]) + 1))
            return port
