"""The loop: wait for the port or the supervisor, answer, report."""

import functools
import math
import select
import time
from time import perf_counter_ns
from typing import Any

from looprig_daemon.channel import Channel, IfArmed
from looprig_daemon.loop.explanations import explain_fault
from looprig_daemon.loop.link import Link, Phase
from looprig_daemon.loop.orders import Orders, Reply
from looprig_daemon.loop.outbox import Outbox
from looprig_daemon.loop.pilot import Pilot
from looprig_daemon.loop.ticker import Ticker
from looprig_daemon.worker import Worker
from looprig_protocol.errors import LooprigError
from looprig_protocol.recording import MODE_NAMES
from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.messages import ARMED

# A report goes with the first tick after 0.3 s, which saves both processes a wake-up.
REPORT_S, REPORT_SLACK_S = 0.41, 0.11
# The supervisor answers every report. Without it, `stop` could not reach this process.
LEASE_REPORTS = 3
# Orders are read in small bites, so that a sample never waits long behind them.
ORDER_BYTES = 4096
LEFT = "The loop process was replaced. The fallback holds until its timeout, or `looprig arm`."


class Loop:
    def __init__(self, rig: Rig, channel: Channel, worker: Worker, if_armed: IfArmed) -> None:
        self.rig, self.worker = rig, worker
        self._channel, self.if_armed = channel, if_armed
        self.outbox = Outbox(rig, channel)
        self.link = Link(rig, self)
        self.pilot = Pilot(rig, self.link, self.outbox)
        self.ticker = Ticker(rig, self.link, self.pilot, self.outbox)
        self.mode = wire.Mode.SAFE
        self._orders = Orders(self)
        self._waiting: list[tuple[int, Reply]] = []
        self._fault_reported = False
        self._woke_ns = 0
        self._report_due = 0.0
        self._unanswered_reports = 0

    def run(self) -> None:
        """Returns when the supervisor has gone. The board then looks after itself."""
        link, channel, worker = self.link, self._channel.fileno(), self.worker.fileno()
        poller = select.poll()
        poller.register(channel, select.POLLIN)
        poller.register(worker, select.POLLIN)
        port = None
        while True:
            timeout_s = self._housekeep()
            if link.port is not port:
                if port:
                    poller.unregister(port.descriptor)
                if port := link.port:
                    poller.register(port.descriptor, select.POLLIN)
            ready = poller.poll(1000 * timeout_s)
            self._woke_ns = perf_counter_ns()
            # The port was registered last, and is served first.
            for descriptor, _ in reversed(ready):
                if descriptor == channel:
                    if not self._obey():
                        return
                elif descriptor == worker:
                    self.worker.collect()
                elif link.port is port:
                    link.receive()

    def on_samples(self, samples: list[wire.Sample], newest: int) -> None:
        if samples[-1].mode is not self.mode:
            self.note_mode(samples[-1].mode)
        self.ticker.on_samples(samples, newest, self._woke_ns)
        self._enforce()
        if self._waiting:
            self._wake_waiters()

    def on_event(self, event: wire.Event) -> None:
        if event.mode is wire.Mode.FAULT and not self._fault_reported:
            self._fault_reported = True
            reason = explain_fault(self.rig, event)
            self.pilot.end_stream("aborted", reason)
            self.outbox.event(
                "fault", self.pilot.tick, fault=event.fault.name.lower(), reason=reason
            )
        self.note_mode(event.mode)

    def on_connected(self, welcome: wire.Welcome, was_reset: bool) -> None:
        self.ticker.restart()
        self.mode, self._fault_reported = welcome.mode, False
        self.outbox.event("connected", 0, board=welcome.model.name.lower(), was_reset=was_reset)
        self._report()
        self._orders.checkpoint()
        if welcome.mode in ARMED and self.if_armed == "adopt":
            self.pilot.adopt()
        elif welcome.mode in ARMED and self.if_armed == "stop":
            self._orders.stop(lambda _: None)
        self.after_ticks(1, lambda _: None)

    def on_disconnected(self, reason: str) -> None:
        self.pilot.end_stream("aborted", reason)
        self.pilot.set_armed(False)
        self.if_armed = "adopt" if math.isinf(self.rig.host_timeout_s) else "stop"
        self.outbox.event("disconnected", self.pilot.tick, reason=reason)
        waiting, self._waiting = self._waiting, []
        for _, reply in waiting:
            reply(reason)

    def note_mode(self, mode: wire.Mode, granted: bool = False) -> None:
        """Only the answer to our own Arm lets the pilot fly; a sample may be from before a stop."""
        if mode is not self.mode:
            self.mode = mode
            self.pilot.note_mode(mode)
            self.outbox.event("mode", self.pilot.tick + 1, mode=MODE_NAMES[mode])
        if mode is not wire.Mode.FAULT:
            self._fault_reported = False
        if granted or mode not in ARMED:
            self.pilot.set_armed(mode in ARMED)

    def after_ticks(self, ticks: int, reply: Reply) -> None:
        self._waiting.append((self.pilot.tick + ticks, reply))
        self._wake_waiters()

    def _wake_waiters(self) -> None:
        due = [reply for tick, reply in self._waiting if tick <= self.pilot.tick]
        if due:
            self._waiting = [each for each in self._waiting if each[0] > self.pilot.tick]
            for reply in due:
                reply(None)

    def _housekeep(self) -> float:
        """Returns how long the loop may sleep."""
        link, outbox, now = self.link, self.outbox, time.monotonic()
        timeout_s = link.maintain()
        if self._channel.unsent:
            self._channel.flush()
            timeout_s = 0.001
        idle = False
        if link.lock_step and not link.advancing:
            idle = self.ticker.silent or not self._needs_time()
            if not idle:
                link.advance()
        if idle or outbox.batch_is_due(now):
            outbox.flush_rows()
        if now >= self._report_due - REPORT_SLACK_S:
            self._report_due = now + REPORT_S
            self._unanswered_reports += 1
            self.ticker.silent = self._unanswered_reports > LEASE_REPORTS
            self._report()
        return min(timeout_s, self._report_due - now)

    def _needs_time(self) -> bool:
        """In lock-step, time stands still unless something waits for it, so runs repeat."""
        link, player = self.link, self.pilot.player
        if link.phase is not Phase.RUNNING or link.pending:
            return True
        if self.worker.unfinished or self._channel.unsent:
            return False
        if (stream := player.stream) and not stream.paused:
            return stream.complete or len(stream.rows) > len(player.ahead)
        return bool(self._waiting) or self.pilot.stop_at_rest

    def _enforce(self) -> None:
        pilot, timing = self.pilot, self.ticker.timing
        if pilot.tick >= timing.next_verdict:
            timing.judge(pilot.tick)
        if timing.refusal and pilot.armed and pilot.controller and not pilot.suspended:
            pilot.suspend(timing.refusal, faulted=False)
        if pilot.tick >= pilot.stop_at_tick:
            reason = f"Stopped after `safety.max_armed_s`, {self.rig.safety.max_armed_s:g} s."
            self.outbox.event("time_limit", pilot.tick, reason=reason)
            self._orders.stop(lambda _: None)
        elif pilot.stop_at_rest and not pilot.player.path:
            self._orders.stop(lambda _: None)

    def _obey(self) -> bool:
        try:
            orders = self._channel.receive(ORDER_BYTES)
        except EOFError:
            return False
        self._unanswered_reports, self.ticker.silent = 0, False
        for name, number, arguments in orders:
            if name == "alive":
                self.outbox.watched = arguments["watched"]
                continue
            reply = functools.partial(self._reply, number)
            try:
                getattr(self._orders, name)(reply, **arguments)
            except LooprigError as error:
                reply(str(error))
        return True

    def _reply(self, number: int | None, error: str | None) -> None:
        if number is not None:
            self._report()
            self.outbox.send("reply", number, error)

    def _report(self) -> None:
        link, pilot = self.link, self.pilot
        counters = {"discarded_frames": link.decoder.discarded, "stale_frames": link.stale_frames}
        left = LEFT if self.if_armed == "leave" and self.mode in ARMED and not pilot.armed else None
        report: dict[str, Any] = {
            "mode": MODE_NAMES[self.mode] if link.phase is Phase.RUNNING else "disconnected",
            "problem": link.problem or left or pilot.suspended or self.ticker.timing.refusal,
            "port_is_busy": link.port_is_busy,
            "lock_step": link.lock_step,
            "suspended": bool(pilot.suspended),
            "waiting_for": pilot.waiting_for,
            "shadow": pilot.shadow and pilot.shadow.report(),
            "counters": {**self.outbox.counters, **counters},
            "timing": self.ticker.timing.report(),
        }
        if not self._channel.congested:
            self.outbox.send("report", report)
