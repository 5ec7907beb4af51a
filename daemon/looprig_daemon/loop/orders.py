"""What the supervisor can ask of the loop. Each order calls its `reply` exactly once."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from looprig_daemon.handover import put_state
from looprig_daemon.loop.explanations import explain_refusal
from looprig_daemon.loop.link import Phase
from looprig_daemon.loop.player import Stream
from looprig_daemon.loop.shadow import Shadow
from looprig_models.runtime import Controller
from looprig_models.runtime.arrays import unpack_arrays
from looprig_models.runtime.session import Shape
from looprig_protocol.errors import LooprigError
from looprig_protocol.paths import RigPaths
from looprig_protocol.serial import messages as wire

if TYPE_CHECKING:
    from looprig_daemon.loop.loop import Loop

Reply = Callable[[str | None], None]
"""Takes the error, or None when the order was carried out."""
ARM_VALID_S = 0.5
UNANSWERED = "The board did not answer. Check its cable, and try again."
UNCONFIRMED: dict[type, str] = {
    wire.Arm: "The rig is not armed: a stop came first, or the board did not answer.",
    wire.Stop: "The board has not confirmed the stop, which is being repeated. Cut the power.",
}


class Orders:
    def __init__(self, loop: "Loop") -> None:
        self._loop, self._rig = loop, loop.rig
        self._pilot, self._player, self._link = loop.pilot, loop.pilot.player, loop.link
        self._scratch = RigPaths(loop.rig.name).runtime
        self._checkpoints = 0

    def arm(self, reply: Reply) -> None:
        last = self._loop.ticker.last
        if last is None and self._link.phase is Phase.RUNNING:
            return self._loop.after_ticks(1, lambda _: self.arm(reply))
        if not self._loop.ticker.timing.refusal:
            self._pilot.resume()
        last_tick = (last.tick if last else 0) + self._rig.ticks(ARM_VALID_S) + 1
        self._ask_board(wire.Arm(0, 0, last_tick % 2**32), reply)

    def stop(self, reply: Reply) -> None:
        self._loop.if_armed = "stop"  # The board may not be connected yet.
        self._pilot.set_armed(False)
        self._ask_board(wire.Stop(0, 0), reply)

    def clear(self, reply: Reply) -> None:
        self._ask_board(wire.Clear(0, 0), reply)

    def trip(self, reply: Reply) -> None:
        self._ask_board(wire.Trip(0, 0), reply)

    def zero(self, reply: Reply, channels: list[int]) -> None:
        def next_channel(error: str | None) -> None:
            self._loop.ticker.readings.forget_turns()
            if error or len(channels) == 1:
                return reply(error)
            self.zero(reply, channels[1:])

        self._ask_board(wire.Zero(0, 0, channels[0]), next_channel)

    def set(self, reply: Reply, values: dict[str, float]) -> None:
        self._steer(list(values))
        present = zip(self._rig.tracked_names, self._player.setpoint, strict=True)
        self._pilot.stop_at_rest = False
        self._player.move_to([values.get(name, value) for name, value in present])
        reply(None)

    def observe(self, reply: Reply, values: dict[str, float]) -> None:
        self._loop.ticker.observe(values)
        reply(None)

    def wait(self, reply: Reply, ticks: int) -> None:
        self._require_connection()
        self._loop.after_ticks(ticks, reply)

    def begin(
        self, reply: Reply, stream: int, kind: str, replace: bool, then: str | None, run_up: int
    ) -> None:
        if kind == "excited" and not self._controlled():
            raise LooprigError("Exploration needs a controller to add to. Load one first.")
        if replace:
            self._pilot.end_stream("replaced", "Another stream replaced this one.")
        self._steer([] if kind == "open_loop" else None)
        self._pilot.stop_at_rest = False
        self._player.begin(Stream(stream, kind, then, run_up))
        reply(None)

    def feed(self, reply: Reply, stream: int, rows: bytes, last: bool) -> None:
        playing = self._player.stream
        if playing and playing.number == stream:
            is_first = not playing.received
            self._player.feed(rows, last)
            if is_first and playing.rows and playing.kind != "open_loop":
                lead_in_s = self._player.ticks_to(playing.rows[0].target) * self._rig.period_s
                self._loop.outbox.event("lead_in", self._pilot.tick, seconds=lead_in_s)
        reply(None)

    def abort(self, reply: Reply, reason: str) -> None:
        self._pilot.end_stream("aborted", reason)
        reply(None)

    def pause(self, reply: Reply, paused: bool) -> None:
        if not self._player.stream or self._player.stream.kind == "open_loop":
            raise LooprigError("No trajectory is playing.")
        self._player.pause(paused)
        reply(None)

    def load(
        self, reply: Reply, file: str, learned: str | None, frozen: bool, shadow: bool
    ) -> None:
        def build() -> Controller:
            controller = Controller.load(file)
            if learned:
                try:
                    controller.restore(unpack_arrays(Path(learned).read_bytes()))
                except LooprigError as error:
                    raise LooprigError(f"{error} To start afresh, move {learned} away.") from None
            controller.warm_up()
            controller.frozen = frozen
            return controller

        def adopt(built: Future[Controller]) -> None:
            if error := built.exception():
                return reply(str(error))
            self._swap(built.result(), shadow)
            reply(None)

        if refusal := self._loop.ticker.timing.refusal:
            raise LooprigError(refusal)
        self._loop.worker.submit(build, adopt)

    def unload(self, reply: Reply, shadow: bool) -> None:
        self._swap(None, shadow)
        reply(None)

    def freeze(self, reply: Reply, frozen: bool) -> None:
        if self._pilot.controller:
            self._pilot.controller.frozen = frozen
        self.checkpoint(reply)

    def checkpoint(self, reply: Reply = lambda _: None, purpose: str = "record") -> None:
        """Marks this moment among the rows, and hands the controller's state over as a file."""
        controller, outbox = self._pilot.controller, self._loop.outbox
        self._checkpoints += 1
        mark: dict[str, Any] = {"number": self._checkpoints, "purpose": purpose}
        mark |= {"controller": controller and controller.digest}
        mark |= {"frozen": bool(controller and controller.frozen)}
        outbox.event("checkpoint", self._pilot.tick + 1, **mark)
        if controller is None:
            return reply(None)
        arrays, file = controller.snapshot(), self._scratch / f"checkpoint-{self._checkpoints}"

        def hand_over(written: Future[dict[str, Shape]]) -> None:
            if error := written.exception():
                return reply(f"The controller's state could not be saved: {error}.")
            outbox.send("checkpoint", mark, str(file), written.result())
            reply(None)

        self._loop.worker.submit(lambda: put_state(file, arrays()), hand_over)

    def detach(self, reply: Reply, seconds: float) -> None:
        if self._link.phase is Phase.RUNNING and self._loop.mode in wire.ARMED:
            raise LooprigError("The rig is armed. Run `looprig stop` first.")
        self._link.close("The port was released for flashing.", seconds)
        reply(None)

    def _swap(self, controller: Controller | None, shadow: bool) -> None:
        pilot = self._pilot
        # Freeing a session takes milliseconds, so the worker holds the last reference.
        retired = [pilot.shadow if shadow else pilot.controller]
        if shadow:
            pilot.shadow = Shadow(controller) if controller else None
        else:
            if pilot.controller and pilot.controller.learned:
                self.checkpoint(purpose="save")
            pilot.use(controller)
            self.checkpoint()
        self._loop.worker.submit(retired.clear, lambda _: None)

    def _controlled(self) -> bool:
        return bool(self._pilot.controller and not self._pilot.suspended)

    def _steer(self, names: list[str] | None) -> None:
        """`names` must each be followed by something; with None, one tracked sensor must be."""
        self._require_connection()
        if not self._pilot.armed:
            mend = "clear` and then `looprig arm" if self._loop.mode is wire.Mode.FAULT else "arm"
            raise LooprigError(f"The rig is not armed. Run `looprig {mend}` first.")
        if self._player.stream:
            raise LooprigError("A trajectory is playing. Let it end, or abort it first.")
        if names != [] and self._pilot.waiting_for:
            raise LooprigError(
                f"The outside sensor {self._pilot.waiting_for!r} has no fresh value. Start the "
                "program that reports it."
            )
        followed = {each.fallback.sensor for each in self._rig.actuators if each.fallback}
        lost = [name for name in names or self._rig.tracked_names if name not in followed]
        if names != [] and lost and not self._controlled():
            raise LooprigError(
                f"Nothing would follow {lost[0]!r}: no controller is running, and no fallback "
                "names it. Load a controller first."
            )
        self._pilot.steer(self._loop.ticker.y)

    def _require_connection(self) -> None:
        if self._link.phase is not Phase.RUNNING:
            raise LooprigError(f"No board is connected. {self._link.problem}")

    def _ask_board(self, request: wire.Request, reply: Reply) -> None:
        def on_ack(ack: wire.Ack | None) -> None:
            if ack is None:
                return reply(self._link.problem or UNCONFIRMED.get(type(request), UNANSWERED))
            self._loop.note_mode(ack.mode, granted=isinstance(request, wire.Arm))
            reply(None if ack.result is wire.Result.DONE else explain_refusal(self._rig, ack))

        if self._link.phase is not Phase.RUNNING:
            return reply(f"No board is connected. {self._link.problem}")
        self._link.request(request, on_ack)
