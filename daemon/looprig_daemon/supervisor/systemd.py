"""Tells systemd that the daemon is ready, and that its loop is still healthy."""

import contextlib
import os
import socket


def notify(message: str) -> None:
    """Does nothing outside a Type=notify service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = "\0" + address[1:] if address.startswith("@") else address
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
            contextlib.suppress(OSError),
        ):
            sender.sendto(message.encode(), socket.MSG_DONTWAIT, abstract)
