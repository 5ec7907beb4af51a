"""The way back to the client that sent a request."""

from collections.abc import Callable
from typing import Any

from looprig_protocol.errors import InputError


class Caller:
    """Only its first reply goes out. With no `send`, the daemon itself is asking."""

    def __init__(self, send: Callable[[dict[str, Any]], None] | None = None) -> None:
        self._send = send

    @property
    def waiting(self) -> bool:
        return self._send is not None

    def succeed(self, **result: Any) -> None:
        self._reply({"ok": True, **result})

    def fail(self, error: BaseException | str) -> None:
        self._reply({"ok": False, "error": str(error), "bad_input": isinstance(error, InputError)})

    def finish(self, error: str | None) -> None:
        if error:
            return self.fail(error)
        self.succeed()

    def _reply(self, message: dict[str, Any]) -> None:
        send, self._send = self._send, None
        if send:
            send(message)
