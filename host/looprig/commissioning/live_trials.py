"""Runs the learning code's trials on a daemon's rig."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from looprig.cli.report import say
from looprig.client.client import Client
from looprig.client.playback import Playback
from looprig.client.samples import Samples
from looprig.commissioning.journal import Journal
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response
from looprig_protocol.errors import LooprigError
from looprig_protocol.recording import TICK
from looprig_protocol.serial.messages import Mode
from looprig_protocol.status import is_armed

ATTEMPTS = 3


class LiveTrials:
    """The rig must be armed. It is never armed from here, so anyone's `stop` ends the work."""

    def __init__(self, client: Client, journal: Journal | None = None) -> None:
        self._client, self._journal, self.rig = client, journal, client.rig
        self._replaying = False
        self.played: list[Samples] = []

    @property
    def seconds(self) -> float:
        return sum(map(len, self.played)) * self.rig.period_s

    def say(self, text: str) -> None:
        if not self._replaying:
            say(text)

    def use(self, controller: bytes) -> None:
        """Runs the next trials under `controller`. Call it only while `borrowing`."""
        self._client.load(controller, temporary=True)
        if self._journal:
            self._journal.note(controller)

    def position(self) -> Floats:
        """Where the tracked sensors are held, or else are, when the experiment first began."""

        def ask() -> Floats:
            return np.array(list(_held(self._client.status()).values()))

        bounds = np.transpose([sensor.bounds for sensor in self.rig.tracked])
        return np.asarray(np.clip(self._once(ask), *bounds))

    def follow(
        self, target: Floats, reference: Floats, excitation: Floats | None = None
    ) -> Response:
        def play() -> Floats:
            for attempt in range(ATTEMPTS):
                if excitation is None and (self._replaying or attempt):
                    held = np.tile(target[0], (min(len(target), self.rig.ticks(600)), 1))
                    self._client.run(held, reference=held, then="hold")
                samples = self._client.run(
                    target, reference=reference, excitation=excitation, then="hold"
                )
                # Data for training may have gaps, but a trial that is compared row by row may not.
                if excitation is not None or (np.diff(samples.tick) == 1).all():
                    break
            if len(samples) != len(target):
                raise LooprigError("The daemon keeps losing samples. See `looprig doctor`.")
            if np.mean(samples.mode == Mode.CONTROL) < 0.5:
                raise LooprigError("The controller was not in charge. See `looprig status`.")
            return samples.rows

        return self._response(self._once(play, target, reference))

    def drive(self, commands: Floats, within: Floats) -> Response:
        def play() -> Floats:
            parts = []
            for part in Playback(self._client, "open_loop", [commands], then="hold"):
                parts.append(part)
                if ((part.sensors < within[0]) | (part.sensors > within[1])).any():
                    break
            return Samples.join(self.rig, parts).rows

        return self._response(self._once(play, commands))

    def _once(self, ask: Callable[[], Floats], *request: Floats) -> Floats:
        if self._journal and (answer := self._journal.recall(*request)) is not None:
            if request and not self._replaying:
                say("Going on from where it was interrupted.")
                self._replaying = True
            return answer
        answer, self._replaying = ask(), False
        if self._journal:
            self._journal.keep(answer)
        return answer

    def _response(self, rows: Floats) -> Response:
        self.played.append(samples := Samples(self.rig, rows))
        return Response(rows[:, TICK] * self.rig.period_s, samples.sensors, samples.applied)


@contextlib.contextmanager
def armed(client: Client) -> Iterator[bool]:
    """Yields whether it was armed already. Then it gets its set-points back; else it is stopped."""
    before = client.status()
    for name, value in before["sensors"].items():
        if before["tick"] is not None and (value is None or np.isnan(value)):
            raise LooprigError(
                f"The sensor {name!r} has no value. Start the program that reports it."
            )
    client.arm()
    try:
        yield is_armed(before)
    finally:
        # It may have been stopped, or have lost its daemon; the first error is the one to show.
        with contextlib.suppress(LooprigError):
            if is_armed(before):
                client.set(_held(before))
            else:
                client.stop()


@contextlib.contextmanager
def borrowing(client: Client, controller: bytes) -> Iterator[None]:
    """Runs `controller` for a while, and then brings the user's own back."""
    client.load(controller, temporary=True)
    try:
        yield
    finally:
        with contextlib.suppress(LooprigError):
            client.unload()


def _held(status: dict[str, Any]) -> dict[str, float]:
    """Each tracked sensor's set-point, or its value if it has none."""
    targets = status["targets"].items()
    return {name: status["sensors"][name] if value is None else value for name, value in targets}
