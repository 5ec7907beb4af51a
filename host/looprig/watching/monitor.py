"""Keeps a rig's status and history current on a thread, through restarts of its daemon."""

import threading
import time
from typing import Any, NamedTuple, Self

import msgpack

from looprig.client.client import Client
from looprig.watching.history import History
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import parse_rig

STATUS_S = 0.25
PATIENCE_S = 2.0


class View(NamedTuple):
    history: History
    status: dict[str, Any]
    lost: str | None = None
    """Why the daemon does not answer. The status is then the last that it gave."""


class Monitor:
    """Reading `view` never waits for the daemon. The client is the monitor's own until it ends."""

    def __init__(self, client: Client) -> None:
        self._client, self._rig_text = client, client.rig_text
        self.view = View(History(client.rig), client.status())
        self._samples = client.connection.subscribe("samples")
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._thread.join()
        self._samples.close()

    def _follow(self) -> None:
        while not self._ending.is_set():
            until = time.monotonic() + STATUS_S
            while (ms := int(1000 * (until - time.monotonic()))) > 0 and self._samples.poll(ms):
                try:
                    self.view.history.add(msgpack.unpackb(self._samples.recv_multipart()[1]))
                except KeyError:
                    break  # A new daemon has other channels, which the status will bring.
            try:
                self._refresh()
            except LooprigError as error:
                self.view = self.view._replace(lost=str(error))

    def _refresh(self) -> None:
        history, before, lost = self.view
        status = self._client.request("status", PATIENCE_S)
        if lost or status["processes"] != before["processes"]:
            text = self._client.request("describe", PATIENCE_S)["rig"]
            if text != self._rig_text:
                self._rig_text, history = text, History(parse_rig(text))
        self.view = View(history, status)
