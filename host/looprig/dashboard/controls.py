"""Passes the page's orders to the daemon. A stop never waits for another order."""

import threading
from argparse import ArgumentTypeError
from typing import Literal

import msgspec

from looprig.cli.options import number
from looprig.client.client import Client
from looprig_protocol.errors import InputError, LooprigError


class Order(msgspec.Struct, forbid_unknown_fields=True):
    command: Literal["stop", "arm", "clear", "set"]
    values: dict[str, str] = {}
    """Set-points, as they were typed."""


class Controls:
    def __init__(self, steerer: Client, stopper: Client) -> None:
        self._steerer, self._stopper = steerer, stopper
        self._steering, self._stopping = threading.Lock(), threading.Lock()

    def obey(self, order: Order) -> None:
        if order.command == "stop":
            with self._stopping:
                return self._stopper.stop()
        # An order that waited its turn could arm the rig after a later stop.
        if not self._steering.acquire(blocking=False):
            raise LooprigError("The daemon has not answered the last order yet. Try again.")
        try:
            if order.command == "set":
                self._steerer.set(_setpoints(order.values))
            else:
                getattr(self._steerer, order.command)()
        finally:
            self._steering.release()


def _setpoints(typed: dict[str, str]) -> dict[str, float]:
    try:
        values = {name: number(text) for name, text in typed.items() if text.strip()}
    except ArgumentTypeError as error:
        raise InputError(f"{error}.") from None
    if not values:
        raise InputError("Type a set-point first.")
    return values
