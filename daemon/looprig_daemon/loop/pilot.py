"""Decides the answer to each sample: the controller's command, or set-points for the fallback."""

import math
from collections.abc import Sequence

from looprig_daemon.loop.envelope import Envelope
from looprig_daemon.loop.fallback_setpoints import FallbackSetpoints
from looprig_daemon.loop.link import Link
from looprig_daemon.loop.outbox import Outbox
from looprig_daemon.loop.player import Player, Row
from looprig_daemon.loop.shadow import Shadow
from looprig_models.runtime import Controller, ControllerFault
from looprig_protocol.recording import Flag
from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.scaling import duty_scale

# Plain integers: arithmetic on an IntFlag takes microseconds.
STEPPED, RESET = int(Flag.STEPPED), int(Flag.RESET)
CONTROL = wire.Mode.CONTROL
ADOPTED = "The fallback held on while the daemon was away. Run `looprig arm` to go on."


class Pilot:
    """For each tick call `decide`, send what it gives, and then call `conclude`."""

    def __init__(self, rig: Rig, link: Link, outbox: Outbox) -> None:
        self._rig, self._link, self._outbox = rig, link, outbox
        self.player = Player(rig)
        self.controller: Controller | None = None
        self.shadow: Shadow | None = None
        self.suspended: str | None = None
        """Why the controller may not drive until the next `arm` or `load`."""
        self.armed = False
        self.stop_at_rest = False
        """A stream has ended, and the rig goes safe once the reference has braked."""
        self.stop_at_tick = math.inf
        """When the longest armed time is up."""
        self.waiting_for: str | None = None
        """An outside sensor with no fresh value."""
        self.tick = 0
        self._envelopes = [Envelope(rig, sensor) for sensor in rig.tracked]
        self._duty_scales = [duty_scale(actuator) for actuator in rig.actuators]
        self._bounds = [actuator.bounds for actuator in rig.actuators]
        self._retake_ticks = rig.delay_ticks + rig.ticks(rig.hold_s) + 1
        self._fallback = FallbackSetpoints(rig)
        self._steered = False
        """A user has given a reference since arming, so the fallback's own set-points yield."""
        self._driving = self._had_control = self._must_rest = self._must_rejoin = False
        self._fell_back = False
        self._retake_at = 0
        self._flags = 0
        self._command: list[float] | None = None

    def use(self, controller: Controller | None) -> None:
        """The new controller takes over at the next tick, straight from the old one."""
        self.controller = controller
        if self.suspended != ADOPTED:
            self.suspended = None
        self.player.suit(controller.description if controller and not self.suspended else None)
        self._retake_at, self._had_control = 0, False
        if not controller:
            self._must_rejoin = self._driving
            self._release(faulted=False)

    def set_armed(self, armed: bool) -> None:
        if armed != self.armed:
            self.armed = self._must_rest = armed
            self._driving = self._had_control = self._steered = False
            self.stop_at_rest = False
            longest_s = self._rig.safety.max_armed_s if armed else None
            self.stop_at_tick = self.tick + self._rig.ticks(longest_s) if longest_s else math.inf
            if not armed:
                self.end_stream("aborted", "The rig was stopped or has faulted.")

    def note_mode(self, mode: wire.Mode) -> None:
        """Counts each return to control after the board had taken over unasked."""
        if mode is CONTROL and self._fell_back:
            self._outbox.counters["resumes"] += 1
        self._fell_back = mode is wire.Mode.FALLBACK and self._driving

    def adopt(self) -> None:
        """The board was armed before we came. It goes on holding, and no controller takes over."""
        self.set_armed(True)
        self.suspended = ADOPTED
        self.player.suit(None)

    def resume(self) -> None:
        if self.suspended:
            self.suspended = None
            self.use(self.controller)

    def interrupt(self) -> None:
        """Samples were missed, so the controller's history is void."""
        self._retake_at, self._had_control, self._must_rejoin = 0, False, self._driving

    def steer(self, y: Sequence[float]) -> None:
        """Call before giving the player a set-point or a stream."""
        if self._must_rest or not (self._steered or self._driving):
            self._rest(y)
        if not self._steered:
            self._fallback.hold_untracked_at(y)
        self._steered = True

    def suspend(self, reason: str, *, faulted: bool) -> None:
        self.suspended = reason
        self.end_stream("aborted", reason)
        self._steered = False
        self.player.suit(None)
        self._release(faulted)
        self._outbox.counters["controller_faults"] += 1
        self._outbox.event("controller_fault", self.tick, reason=reason)

    def end_stream(self, state: str, reason: str | None = None) -> None:
        if stream := self.player.stream:
            self.player.end()
            if stream.kind == "open_loop":
                self._must_rest, self._steered = True, False
                self._release(faulted=False)
            after = stream.then or self._rig.safety.on_end
            if state != "done" and stream.then != "safe":
                after = self._rig.on_abort
            self.stop_at_rest = self.armed and after == "safe"
            self._outbox.event(
                "stream",
                self.tick,
                stream=stream.number,
                state=state,
                reason=reason,
                run_up=stream.run_up,
            )

    def decide(
        self, board_tick: int, mode: wire.Mode, y: list[float], applied: list[float]
    ) -> wire.Command | wire.Follow:
        self._flags, self._command = 0, None
        if not self.armed:
            return wire.Follow(self._link.token, board_tick, [])
        if self._must_rest:
            self._rest(y)
        stream, controller = self.player.stream, self.controller
        if stream and stream.kind == "open_loop":
            self._command = self.player.ahead[0].actuators
            self._driving = self._driving or self._command is not None
        elif controller and not self.suspended:
            try:
                self._command = self._control(controller, mode, y, applied)
            except ControllerFault as fault:
                self.suspend(str(fault), faulted=True)
        if self._command is None:
            self._rejoin(y)
            return wire.Follow(self._link.token, board_tick, self._setpoints(y))
        scaled = zip(self._command, self._duty_scales, strict=False)
        duties = [round((u - offset) / gain) for u, (offset, gain) in scaled]
        return wire.Command(self._link.token, board_tick, duties)

    def conclude(self, mode: wire.Mode, y: list[float], applied: list[float], flags: int) -> None:
        """Records the tick and prepares the next, while the answer is on its way."""
        outbox, player, controller, command = (
            self._outbox,
            self.player,
            self.controller,
            self._command,
        )
        row, flags = player.ahead[0], flags | self._flags
        none, unset = outbox.no_actuators, outbox.no_references
        head = [self.tick, mode, flags, row.number, *y, *applied, *(command or none)]
        if not self.armed:
            return outbox.record([*head, *none, *unset, *unset, *unset])
        stepped = controller if flags & STEPPED else None
        excitation = row.actuators if stepped and row.actuators else none
        reference = row.reference if stepped else unset
        ahead = player.ahead[stepped.preview].reference if stepped and stepped.preview else unset
        target = row.target if stepped or (self._steered and not command) else unset
        outbox.record([*head, *excitation, *target, *reference, *ahead])

        if self.shadow and not self.waiting_for:
            window = player.window(self.shadow.controller.preview)
            self.shadow.step(y, applied, window, command or applied)
        player.advance()
        if stepped and command:
            self._after_step(stepped, row, y, command)
        if stream := player.stream:
            if stream.complete and (row.number == stream.received - 1 or not stream.received):
                self.end_stream("done")
            elif player.ran_dry:
                self.end_stream("aborted", "The stream ran dry: its rows came too slowly.")

    def _control(
        self, controller: Controller, mode: wire.Mode, y: list[float], applied: list[float]
    ) -> list[float] | None:
        if self.waiting_for:
            if self._driving:
                self.suspend(
                    f"The outside sensor {self.waiting_for!r} went stale. Restart its program, "
                    "then `arm` again.",
                    faulted=False,
                )
            return None
        self._flags = STEPPED
        if mode is not CONTROL or not self._had_control:
            self._take_over(controller, mode, y, applied)
        command = controller.compute(y, applied)
        if offsets := self.player.ahead[0].actuators:
            excited = zip(command, offsets, self._bounds, strict=True)
            return [min(max(u + offset, low), high) for u, offset, (low, high) in excited]
        return command

    def _take_over(
        self, controller: Controller, mode: wire.Mode, y: list[float], applied: list[float]
    ) -> None:
        """Resets the controller, and again now and then until its commands are in force."""
        if self._had_control:
            self.interrupt()
        if self.tick >= self._retake_at:
            if not (self._steered or self._driving):
                self._rest(y)
            self._rejoin(y)
            self._driving = True
            self._retake_at = self.tick + self._retake_ticks
            self._flags |= RESET
            controller.reset(y, applied)
            controller.window[:] = window = self.player.window(controller.preview)
            for envelope in self._envelopes:
                envelope.restart()
            if self.shadow:
                self.shadow.needs_reset = True
            if controller.preview:
                self._outbox.event("window", self.tick, rows=window)
        self._had_control = mode is CONTROL

    def _after_step(
        self, controller: Controller, row: Row, y: list[float], command: list[float]
    ) -> None:
        try:
            controller.commit(command)
            for envelope in self._envelopes:
                if row.actuators:
                    envelope.restart()  # Exploration strays on purpose; the limits still hold.
                else:
                    envelope.check(y, row.target, command)
        except ControllerFault as fault:
            self.suspend(str(fault), faulted=True)
        controller.push_reference(self.player.ahead[controller.preview].reference)

    def _rest(self, y: Sequence[float]) -> None:
        position = [y[index] for index in self._rig.tracked_indices]
        self.player.rest_at([0.0 if math.isnan(value) else value for value in position])
        self._must_rest = self._must_rejoin = False

    def _rejoin(self, y: Sequence[float]) -> None:
        """After a hand-over the reference glides back from the rig, so no error kicks it."""
        if self._must_rejoin:
            self._fallback.hold_untracked_at(y)
        if self._must_rejoin and not self.waiting_for:
            self.player.rejoin([y[index] for index in self._rig.tracked_indices])
        self._must_rejoin = False

    def _release(self, faulted: bool) -> None:
        if self._driving and self.armed:
            self._link.request(wire.Release(0, 0, faulted))
        self._driving = self._had_control = self._fell_back = False
        self._retake_at = 0

    def _setpoints(self, y: list[float]) -> list[int]:
        if not self._steered:
            return []
        return self._fallback.for_target(self.player.ahead[0].target, y)
