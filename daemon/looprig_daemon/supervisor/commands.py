"""Decodes each request, checks it against the rig, and passes it on."""

import logging
from typing import TYPE_CHECKING, Union

import msgspec

from looprig_daemon.supervisor.caller import Caller
from looprig_daemon.supervisor.status import status_of
from looprig_protocol import requests
from looprig_protocol.errors import InputError, LooprigError, suggest

if TYPE_CHECKING:
    from looprig_daemon.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)
DOWNLOAD_BYTES = 2**20
ALWAYS_TIMELY = (requests.Stop, requests.Status, requests.Describe, requests.Abort, requests.Feed)
_decode = msgspec.msgpack.Decoder(Union[tuple(requests.REQUESTS)]).decode  # noqa: UP007


def decode_request(frames: list[bytes]) -> requests.Request:
    if len(frames) != 1:
        raise InputError("A request is one frame that holds one msgpack map.")
    try:
        request: requests.Request = _decode(frames[0])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"The request is not valid: {str(error)[:200]}. See the ZeroMQ page of the docs."
        ) from None
    if len(frames[0]) > requests.MAX_PLAIN_REQUEST_BYTES and not isinstance(request, requests.Load):
        raise InputError("The request is over 4 MB, the most that any but `load` may be.")
    return request


class Commands:
    """A method for each request, named as its `command` is."""

    def __init__(self, supervisor: "Supervisor") -> None:
        self._supervisor, self._rig = supervisor, supervisor.rig
        self._stored, self._order = supervisor.stored, supervisor.order
        self.begin, self.feed = supervisor.streams.begin, supervisor.streams.feed
        self.abort = supervisor.streams.abort
        self.load, self.unload = supervisor.controllers.load, supervisor.controllers.unload
        self.learning = supervisor.controllers.learning
        self.closing = False

    def handle(self, frames: list[bytes], caller: Caller, was_held_up: bool) -> None:
        try:
            request = decode_request(frames)
            if was_held_up and not isinstance(request, ALWAYS_TIMELY):
                raise LooprigError("The daemon was held up, so it ignored this. Ask again.")
            if self.closing and not isinstance(request, ALWAYS_TIMELY):
                raise LooprigError("The daemon is shutting down. Ask again when it is back.")
            getattr(self, type(request).__name__.lower())(request, caller)
        except (LooprigError, OSError) as error:
            caller.fail(error)

    def status(self, _: requests.Status, caller: Caller) -> None:
        caller.succeed(**status_of(self._supervisor))

    def describe(self, _: requests.Describe, caller: Caller) -> None:
        active = self._supervisor.controllers.active
        running = None if self._supervisor.tracker.report["suspended"] else active
        caller.succeed(
            rig=self._supervisor.rig_text,
            description=running and msgspec.to_builtins(running.description),
            digest=running and running.digest,
        )

    def arm(self, _: requests.Arm, caller: Caller) -> None:
        remembered = self._stored.now
        if remembered.fault:
            raise LooprigError(f"The rig has a fault. {remembered.fault}")
        if remembered.needs_zero:
            raise LooprigError(
                f"The encoder {remembered.needs_zero[0]!r} lost its zero in a reset or a fault, so "
                "its limits mean nothing. Move it to its zero, and run `looprig zero`."
            )
        stops_before = self._supervisor.stops

        def on_reply(error: str | None) -> None:
            if not error and self._supervisor.stops == stops_before:
                self._stored.update(stopped=False)
            caller.finish(error)

        self._order("arm", on_reply)

    def stop(self, _: requests.Stop, caller: Caller) -> None:
        self._supervisor.stop_board(caller.finish)
        self._stored.update(stopped=True)

    def clear(self, _: requests.Clear, caller: Caller) -> None:
        def on_reply(error: str | None) -> None:
            if not error and self._stored.now.fault:
                self._stored.update(fault=None, stopped=True)
            caller.finish(error)

        self._order("clear", on_reply)

    def zero(self, request: requests.Zero, caller: Caller) -> None:
        on_board = self._rig.board_sensors
        encoders = {each.name: index for index, each in enumerate(on_board) if each.is_position}
        if not encoders:
            raise InputError("This rig has no position encoder to zero.")
        names = request.sensors or list(encoders)
        _check_names(names, list(encoders), "position encoder")

        def on_reply(error: str | None) -> None:
            if not error:
                left = [name for name in self._stored.now.needs_zero if name not in names]
                self._stored.update(needs_zero=left)
            caller.finish(error)

        self._order("zero", on_reply, channels=sorted({encoders[name] for name in names}))

    def set(self, request: requests.Set, caller: Caller) -> None:
        for name in request.values.keys() & self._rig.actuator_names:
            raise InputError(f"{name!r} is an actuator. Set it by hand with `looprig drive`.")
        _check_names(list(request.values), self._rig.tracked_names, "tracked sensor")
        for sensor in self._rig.tracked:
            if sensor.name in request.values:
                requests.check_bounds(sensor, request.values[sensor.name])
        self._order("set", caller.finish, values=request.values)

    def observe(self, request: requests.Observe, caller: Caller) -> None:
        outside = [sensor.name for sensor in self._rig.sensors if sensor.outside]
        _check_names(list(request.values), outside, "outside sensor")
        self._order("observe", values=request.values)
        caller.succeed()

    def wait(self, request: requests.Wait, caller: Caller) -> None:
        self._order("wait", caller.finish, ticks=request.ticks)

    def pause(self, _: requests.Pause, caller: Caller) -> None:
        self._order("pause", caller.finish, paused=True)

    def resume(self, _: requests.Resume, caller: Caller) -> None:
        self._order("pause", caller.finish, paused=False)

    def reload(self, _: requests.Reload, caller: Caller) -> None:
        self._supervisor.reload()
        caller.succeed()

    def detach(self, request: requests.Detach, caller: Caller) -> None:
        self._order("detach", caller.finish, seconds=request.seconds)

    def recordings(self, _: requests.Recordings, caller: Caller) -> None:
        files = sorted(self._supervisor.paths.recordings.glob("*.mcap"))
        caller.succeed(recordings=[{"name": f.name, "bytes": f.stat().st_size} for f in files])

    def download(self, request: requests.Download, caller: Caller) -> None:
        for file in self._supervisor.paths.recordings.glob("*.mcap"):
            if file.name == request.name:
                with file.open("rb") as source:
                    source.seek(request.offset)
                    return caller.succeed(content=source.read(DOWNLOAD_BYTES))
        raise InputError(f"There is no recording {request.name[:80]!r}. See `looprig recordings`.")


def _check_names(names: list[str], known: list[str], kind: str) -> None:
    for name in names:
        if name not in known:
            mend = suggest(name[:80], known) if known else "the rig file declares none."
            raise InputError(f"There is no {kind} {name[:80]!r}: {mend}")
