"""The Python face of a daemon. numpy is imported only by the calls that need it."""

import contextlib
import math
import time
from collections.abc import Generator, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import msgpack

from looprig.client.connection import REPLY_S, Connection
from looprig_protocol.errors import InputError, LooprigError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from looprig.client.playback import Playback
    from looprig.client.samples import Samples
    from looprig_models.planning.preview_filter import PreviewFilter
    from looprig_models.runtime import Controller, Description
    from looprig_models.runtime.arrays import Floats
    from looprig_protocol.rig import Rig

LOAD_S = 60.0
YEAR_S = 365 * 86400
LONGEST_WAIT_TICKS = 1000


class Client:
    """Commands the daemon of the rig file `rig`, or the one at `connect`, as "HOST[:PORT]".

    Use one Client for each thread.
    """

    def __init__(self, rig: Path | str = "rig.toml", *, connect: str | None = None) -> None:
        self.connection = Connection(Path(rig), connect)
        self.request = self.connection.request
        self._address = connect or str(rig)

    def __repr__(self) -> str:
        return f"<looprig.Client of {self._address}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The rig goes on as it is."""
        self.connection.close()

    @cached_property
    def rig_text(self) -> str:
        return str(self.request("describe")["rig"])

    @cached_property
    def rig(self) -> "Rig":
        """The rig as the daemon runs it."""
        from looprig_protocol.rig import parse_rig

        return parse_rig(self.rig_text)

    def status(self) -> dict[str, Any]:
        return self.request("status")

    def controller(self) -> "Description | None":
        """The description of the controller that would follow a trajectory now."""
        import msgspec

        from looprig_models.runtime import Description

        fields = self.request("describe")["description"]
        return msgspec.convert(fields, Description) if fields else None

    def arm(self) -> None:
        # At a slow rate the daemon may have to wait for its first sample.
        self.request("arm", REPLY_S + 10)

    def stop(self) -> None:
        self.request("stop")

    def clear(self) -> None:
        self.request("clear")

    def reload(self) -> None:
        """Makes the daemon read its rig file again, and waits until it is back."""
        before = self.status()
        self.request("reload")
        for cached in ("rig", "rig_text"):
            self.__dict__.pop(cached, None)
        deadline = time.monotonic() + LOAD_S
        while time.monotonic() < deadline:
            time.sleep(0.1)
            with contextlib.suppress(LooprigError):
                status = self.request("status", 1.0)
                is_new = status["processes"] != before["processes"] and not status["loading"]
                if is_new and (status["tick"] is not None or before["tick"] is None):
                    return
        raise LooprigError("The daemon did not find its board again. See `looprig status`.")

    def zero(self, *sensors: str) -> None:
        self.request("zero", sensors=sensors)

    def set(self, values: Mapping[str, float] | None = None, /, **named: float) -> None:
        """New set-points, as `set(y1=0.5)` or `set({"y1": 0.5})`."""
        self.request("set", values=_floats(values, named))

    def observe(self, values: Mapping[str, float] | None = None, /, **named: float) -> None:
        """Reports outside sensors, such as a camera's."""
        self.request("observe", values=_floats(values, named))

    def wait(self, seconds: float) -> None:
        """Lets this much of the rig's time pass, also on a lock-step simulator."""
        for left in range(self.rig.ticks(_checked_duration(seconds)), 0, -LONGEST_WAIT_TICKS):
            ticks = min(left, LONGEST_WAIT_TICKS)
            self.request("wait", 4 * REPLY_S + ticks * self.rig.period_s, ticks=ticks)

    def load(
        self,
        controller: "Path | str | bytes | Controller",
        *,
        shadow: bool = False,
        temporary: bool = False,
    ) -> dict[str, Any]:
        """Uploads a controller file. After a `temporary` one, `unload` brings the last one back."""
        from looprig_protocol.files import read_controller_file

        if isinstance(controller, Path | str):
            name, content = Path(controller).name, read_controller_file(Path(controller))
        else:
            name = "controller"
            content = controller if isinstance(controller, bytes) else controller.content
        fields = {"content": content, "name": name, "shadow": shadow, "temporary": temporary}
        loaded: dict[str, Any] = self.request("load", LOAD_S, **fields)["controller"]
        return loaded

    def unload(self, *, shadow: bool = False) -> None:
        self.request("unload", LOAD_S, shadow=shadow)

    def learning(self, action: Literal["freeze", "resume", "reset"]) -> None:
        self.request("learning", LOAD_S, action=action)

    def learned(self) -> "dict[str, Floats]":
        """What the controller has learned so far, by name."""
        from looprig_models.runtime.arrays import unpack_arrays

        return unpack_arrays(self.request("learning", LOAD_S, action="fetch")["content"])

    def pause(self) -> None:
        self.request("pause")

    def resume(self) -> None:
        self.request("resume")

    def abort(self) -> None:
        """Ends whichever stream is playing."""
        self.request("abort")

    def drive(self, values: Mapping[str, float], seconds: float) -> "Samples":
        """Sets actuators by hand; the others stay as they are. A safe rig is safe again after."""
        from looprig.client.playback import drive

        return drive(self, _floats(values, {}), _checked_duration(seconds))

    def run(
        self,
        target: "ArrayLike",
        *,
        reference: "ArrayLike | None" = None,
        excitation: "ArrayLike | None" = None,
        then: Literal["hold", "safe"] | None = None,
    ) -> "Samples":
        """Follows `target`, with a row for each tick and a column for each tracked sensor.

        `reference` goes to the controller in place of the planned one, and `excitation` adds to
        its commands.
        """
        from looprig.client.playback import run

        return run(self, target, reference, excitation, then)

    def stream(
        self,
        targets: "Iterable[Floats]",
        *,
        planner: "PreviewFilter | None" = None,
        replace: bool = False,
    ) -> "Playback":
        """Follows chunks of rows, however many. Iterate over the result to play them."""
        from looprig.client.playback import stream

        return stream(self, targets, planner, replace)

    def subscribe(
        self, topic: Literal["samples", "events"] = "samples", timeout_s: float | None = None
    ) -> Generator[dict[str, Any], None, None]:
        """Live batches of samples, or events. It ends after a silence of `timeout_s`."""
        if topic not in ("samples", "events"):
            raise InputError(f"There is no topic {topic!r}. Choose 'samples' or 'events'.")
        socket = self.connection.subscribe(topic)

        def messages() -> Generator[dict[str, Any], None, None]:
            with socket:
                while socket.poll(None if timeout_s is None else int(1000 * timeout_s)):
                    yield msgpack.unpackb(socket.recv_multipart()[1])

        return messages()


def _floats(values: Mapping[str, float] | None, named: dict[str, float]) -> dict[str, float]:
    floats = {name: float(value) for name, value in {**(values or {}), **named}.items()}
    for name, value in floats.items():
        if not math.isfinite(value):
            raise InputError(f"{name} is {value}. Give it a finite value.")
    return floats


def _checked_duration(seconds: float) -> float:
    if not 0 < seconds <= YEAR_S:
        raise InputError(f"The duration is {seconds:g} s. Give one above 0, and up to a year.")
    return seconds
