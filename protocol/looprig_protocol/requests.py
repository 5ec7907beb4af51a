"""The ZeroMQ requests: msgpack maps whose `command` key names them.

Every reply is a map with `ok`. A failure adds `error`, the message, and `bad_input`.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Actuator, Rig, Sensor
from looprig_protocol.rig.table import Number

MAX_REQUEST_BYTES = 129 * 2**20
MAX_PLAIN_REQUEST_BYTES = 4 * 2**20
QUEUE_ROWS = 8192
Count = Annotated[int, Meta(ge=0, le=2**31)]


class Request(Struct, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    pass


class Status(Request):
    """The mode, the latest values, the counters, and what is wrong if anything is."""


class Describe(Request):
    """The rig file's text as `rig`, and the loaded controller's `description` and `digest`."""


class Arm(Request):
    """Starts the fallback. A loaded controller then takes over, also after a controller fault."""


class Stop(Request):
    """To the safe values at once. It ends any stream."""


class Clear(Request):
    """From fault to safe."""


class Zero(Request):
    """Takes the named encoders' present positions as their `zero_at`; by default all."""

    sensors: list[str] = []


class Set(Request):
    """New set-points, by tracked sensor."""

    values: dict[str, Number]


class Observe(Request):
    """New values of outside sensors, by name."""

    values: dict[str, Number]


class Wait(Request):
    """Replies after this many ticks. In lock-step, this is what lets idle time pass."""

    ticks: Count


class Load(Request):
    """Checks, stores and starts a controller. A `temporary` one is not loaded again at restart."""

    content: bytes
    name: Annotated[str, Meta(max_length=255)] = "controller"
    shadow: bool = False
    temporary: bool = False


class Unload(Request):
    """Removes the controller or the shadow. After a temporary one, the one before returns."""

    shadow: bool = False


class Learning(Request):
    """Freezes, resumes or resets what the controller learns; `fetch` returns it as .npz bytes."""

    action: Literal["freeze", "resume", "reset", "fetch"]


class Begin(Request):
    """Opens the one stream, and returns its number as `stream`.

    Its rows hold the target and then the reference for each tracked sensor. `excited` rows add
    an offset for each actuator. `open_loop` rows hold only the actuators' values. `then` stands
    in for the rig file's `on_end`; `safe` also holds if the stream is cut short. The first
    `run_up` rows are played, but are no part of the recorded run.
    """

    kind: Literal["tracking", "excited", "open_loop"] = "tracking"
    replace: bool = False
    then: Literal["hold", "safe"] | None = None
    run_up: Count = 0


class Feed(Request):
    """Adds `rows`, as little-endian float64, and must come at least every 3 s.

    The reply has `room` for more rows, the `state`, and the samples `played` since the last
    reply. With no rows it waits up to a quarter second for news.
    """

    stream: int
    rows: bytes = b""
    last: bool = False


class Abort(Request):
    """Ends the stream with a smooth stop; by default whichever is playing."""

    stream: int | None = None


class Pause(Request):
    """Stops the stream smoothly where it is."""


class Resume(Request):
    """Leads back in to a paused stream."""


class Reload(Request):
    """Checks the rig file and restarts on it, without resetting the board. Not while armed."""


class Detach(Request):
    """Lets go of the serial port for flashing, for at most `seconds`. 0 takes it back."""

    seconds: Annotated[float, Meta(ge=0, le=3600)]


class Recordings(Request):
    """Lists the recordings, each with its `name` and `bytes`."""


class Download(Request):
    """Up to 1 MB of a recording, as `content`; empty at its end."""

    name: str
    offset: Annotated[int, Meta(ge=0, le=2**62)] = 0


REQUESTS: list[type[Request]] = Request.__subclasses__()


def stream_width(rig: Rig, kind: str) -> int:
    """How many values each row of a stream holds."""
    references = 0 if kind == "open_loop" else 2 * len(rig.tracked)
    return references + (0 if kind == "tracking" else len(rig.actuators))


def check_bounds(channel: Sensor | Actuator, value: float) -> None:
    low, high = channel.bounds
    if not low <= value <= high:
        raise InputError(
            f"{channel.name} = {value:g} is outside its limits. Give it {low:g} to {high:g}."
        )
