"""Follows what the loop reports, and does what the rig file asks for each turn of events."""

import contextlib
import logging
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from looprig_daemon.handover import take_state
from looprig_daemon.supervisor import systemd
from looprig_daemon.supervisor.caller import Caller
from looprig_models.runtime.session import Shape
from looprig_protocol import recording, requests
from looprig_protocol.errors import LooprigError
from looprig_protocol.status import is_armed, missing_rights

if TYPE_CHECKING:
    from looprig_daemon.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)
STARTING: dict[str, Any] = {
    "mode": "disconnected",
    "problem": "The daemon is starting.",
    "suspended": False,
    "waiting_for": None,
    "lock_step": False,
    "shadow": None,
    "counters": {},
    "timing": {},
}


class Tracker:
    """One for each loop process. Its `on_` methods are named after the loop's messages."""

    def __init__(self, supervisor: "Supervisor", should_arm: bool, notice: str | None) -> None:
        self._supervisor, self._rig, self._stored = supervisor, supervisor.rig, supervisor.stored
        self.layout = recording.RowLayout(self._rig)
        self.should_arm = should_arm
        self.notice = notice
        """Why the rig is no longer armed. It stands until the next `arm`."""
        self.report = STARTING.copy()
        self.realtime: dict[str, bool] = {}
        self.last_row = np.full(self.layout.width, np.nan)
        self.board_resets = 0
        self._has_connected = False

    @property
    def armed(self) -> bool:
        return is_armed(self.report)

    def handle(self, kind: str, *contents: Any) -> None:
        getattr(self, f"on_{kind}")(*contents)

    def on_started(self, granted: dict[str, bool]) -> None:
        self.realtime = granted
        if missing := missing_rights(granted):
            log.warning(
                "Running without %s, so other programs can delay commands. See `looprig doctor`.",
                missing,
            )
        log.info("Serving the rig %r at %s.", self._rig.name, self._supervisor.paths.command_socket)
        systemd.notify("READY=1")

    def on_report(self, report: dict[str, Any]) -> None:
        supervisor, before, self.report = self._supervisor, self.report, report
        supervisor.order("alive", watched=supervisor.endpoints.watched)
        if report["port_is_busy"] and not self._has_connected:
            raise LooprigError(report["problem"])
        if report["problem"] and report["problem"] != before["problem"]:
            log.warning(report["problem"])
        systemd.notify(f"WATCHDOG=1\nSTATUS={report['mode']} {report['problem'] or ''}")
        if report["mode"] == "disconnected":
            return
        supervisor.controllers.maintain(time.monotonic(), report["mode"])
        if supervisor.recorder.wants_checkpoint():
            supervisor.order("checkpoint", purpose="rotate")
        if self.should_arm and not supervisor.controllers.loading:
            self.should_arm = False
            with contextlib.suppress(LooprigError):
                supervisor.commands.arm(requests.Arm(), Caller())

    def on_rows(self, content: bytes) -> None:
        supervisor, rows = self._supervisor, self.layout.rows(content)
        self.last_row = rows[-1]
        supervisor.recorder.add(rows)
        supervisor.streams.on_rows(rows)
        if supervisor.endpoints.wanted(b"samples"):
            columns = self.layout.as_columns(rows, self._rig.period_s)
            supervisor.endpoints.publish(b"samples", columns)

    def on_checkpoint(self, mark: dict[str, Any], file: str, shapes: dict[str, Shape]) -> None:
        self._supervisor.controllers.on_checkpoint(mark, take_state(Path(file), shapes))

    def on_event(self, event: dict[str, Any]) -> None:
        supervisor = self._supervisor
        supervisor.recorder.add(event | {"time_ns": time.time_ns()})
        supervisor.endpoints.publish(b"events", event)
        match event:
            case {"event": "connected", "board": board, "was_reset": was_reset}:
                self._on_connected(board, was_reset)
            case {"event": "disconnected", "reason": reason}:
                self.report |= {"mode": "disconnected", "problem": reason}
                self.last_row = np.full(self.layout.width, np.nan)
                self.notice = "The connection to the board was lost, so the rig is not armed."
                log.warning(reason)
            case {"event": "mode", "mode": mode}:
                self._on_mode(mode)
            case {"event": "time_limit", "reason": reason}:
                self.notice = reason
                self._stored.update(stopped=True)
                log.warning(reason)
            case {"event": "fault", "reason": reason} if not self._stored.now.fault:
                self._stored.update(fault=reason)
                if event["fault"] == "lost_counts":
                    self._lose_zero()
                log.error(reason)
            case {"event": "lead_in", "seconds": seconds} if supervisor.streams.current:
                supervisor.streams.current.lead_in_s = seconds
            case {"event": "stream", "state": state, "reason": reason}:
                if state == "done":  # Its sender may read the recording next.
                    supervisor.recorder.catch_up()
                supervisor.streams.end(state, reason)

    def _on_connected(self, board: str, was_reset: bool) -> None:
        log.info("Connected to the %s board.", board)
        self._supervisor.release_held_port()
        if was_reset and self._has_connected:
            self.board_resets += 1
            self.notice = "The board was reset, so the rig is not armed. Check its power supply."
            log.warning(self.notice)
        self._has_connected = True
        if was_reset and self._stored.now.has_connected:
            self._lose_zero()
        self._stored.update(has_connected=True)
        if self._stored.now.fault:
            self._supervisor.order("trip")
        elif self._stored.now.stopped and math.isinf(self._rig.host_timeout_s):
            # Such a board goes on holding, and the stop may never have reached it.
            self._supervisor.order("stop")

    def _lose_zero(self) -> None:
        limited = [each.name for each in self._rig.sensors if each.is_position and each.limits]
        self._stored.update(needs_zero=limited)

    def _on_mode(self, mode: str) -> None:
        log.info("Mode: %s.", mode)
        self.report["mode"] = mode
        if self.armed:
            self.notice = None
        else:
            self._supervisor.controllers.save()
