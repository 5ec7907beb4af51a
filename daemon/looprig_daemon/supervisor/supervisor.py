"""Serves clients, reacts to what the loop reports, and replaces a loop that dies or hangs."""

import contextlib
import functools
import logging
import math
import os
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np
import zmq

from looprig_daemon.recorder.recorder import Recorder
from looprig_daemon.serial_port import PortError, SerialPort
from looprig_daemon.supervisor import systemd
from looprig_daemon.supervisor.caller import Caller
from looprig_daemon.supervisor.commands import Commands
from looprig_daemon.supervisor.controllers import Controllers
from looprig_daemon.supervisor.endpoints import Endpoints
from looprig_daemon.supervisor.loop_process import LoopProcess, OnReply
from looprig_daemon.supervisor.stored import Stored
from looprig_daemon.supervisor.streams import Streams
from looprig_daemon.worker import Worker
from looprig_protocol import recording, requests
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig import Rig, parse_rig
from looprig_protocol.rig_source import read_rig_text
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import encode

log = logging.getLogger(__name__)
HUNG_S = 2.0
HUNG_WHILE_STOPPING_S = 0.7
LOOP_START_S = 60.0
HELD_UP_S = 1.5
SHUTDOWN_S = 3.0
COUNTERS = [
    "late_commands",
    "gaps",
    "missed_ticks",
    "resumes",
    "controller_faults",
    "discarded_frames",
    "stale_frames",
    "damaged_commands",
    "repeated_samples",
    "unrecorded_ticks",
    "loop_restarts",
]
ARMED = ("fallback", "control")


def serve(rig_path: Path) -> None:
    """Runs the daemon until SIGINT or SIGTERM."""
    held_port = None
    while True:
        supervisor = Supervisor(rig_path, held_port)
        supervisor.run()
        if not supervisor.reloading:
            return
        held_port = supervisor.held_port


def _read_runnable_rig(path: Path) -> tuple[str, Rig]:
    text = read_rig_text(path)
    rig = parse_rig(text, path)
    if rig.board is None:
        raise InputError(f"{path} has no [board] table. Add one with `model` and `port`.")
    configuration(rig)  # Refuses now what no board could run.
    return text, rig


class Supervisor:
    def __init__(self, rig_path: Path, held_port: int | None = None) -> None:
        self._rig_path = rig_path.absolute()
        self.rig_text, rig = _read_runnable_rig(rig_path)
        self.rig = rig
        self.held_port = held_port
        """Keeps the port open between two loops, since opening it afresh resets an Uno."""
        self.reloading = False
        self.paths = RigPaths(rig.name)
        self._endpoints = Endpoints(rig, self.paths)
        self._layout = recording.RowLayout(rig)
        self._disk = Worker()
        self.stored = Stored(self.paths.state, self._disk)
        self._recorder = Recorder(rig, self.rig_text, self.paths)
        self.streams = Streams(rig, self.order)
        self.controllers = Controllers(
            rig, self.paths, self.stored, self._recorder, self._disk, self.order
        )
        self._commands = Commands(self)
        self.stops = 0
        self._unconfirmed_stops = self._loop_restarts = 0
        self._realtime: dict[str, bool] = {}
        self._notice: str | None = None
        self._armed_at_tick: int | None = None
        self._has_had_port = self._quitting = False
        remembered = self.stored.now
        barred = remembered.stopped or remembered.fault or held_port is not None
        self._should_arm = rig.safety.arm_at_start and not barred
        self._poller = zmq.Poller()
        self._last_turn = time.monotonic()
        self._start_loop(self._should_arm or math.isinf(rig.host_timeout_s))

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "_quitting", True))
        endpoints = self._endpoints
        for source in (endpoints.commands, endpoints.telemetry):
            self._poller.register(source, zmq.POLLIN)
        for worker in (self._disk, self.controllers.vetter):
            self._poller.register(worker.fileno(), zmq.POLLIN)
        try:
            while not (self._quitting or self.reloading):
                self._turn()
            self._wind_down()
        finally:
            self._loop.kill()
            self._recorder.close()
            self._disk.close()
            endpoints.close()

    def order(self, name: str, on_reply: OnReply | None = None, **arguments: Any) -> None:
        self._loop.order(name, on_reply, **arguments)

    def stop_board(self, then: OnReply = lambda _: None) -> None:
        def on_reply(error: str | None) -> None:
            self._unconfirmed_stops -= 1
            then(error)

        self.stops += 1
        self._should_arm = False
        self._unconfirmed_stops += 1
        self.order("stop", on_reply)

    def reload(self) -> None:
        if self.report["mode"] in ARMED:
            raise LooprigError("The rig is armed. Run `looprig stop` first.")
        if _read_runnable_rig(self._rig_path)[1].name != self.rig.name:
            raise InputError("The rig's `name` has changed. Restart the daemon instead.")
        assert self.rig.board
        if self.held_port is None and self.report["mode"] != "disconnected":
            self.held_port = os.open(self.rig.board.port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        self.reloading = True

    def status(self) -> dict[str, Any]:
        report, remembered, row = self.report, self.stored.now, self._last_row
        connected = report["mode"] != "disconnected"
        values = {
            group: {
                name: None if math.isnan(value) else value
                for name, value in zip(
                    self._layout.names[group], row[columns].tolist(), strict=True
                )
            }
            for group, columns in self._layout.groups.items()
        }
        problems = (report["problem"], self.controllers.problem, self.stored.problem, self._notice)
        shadow = self.controllers.shadow
        return {
            "name": self.rig.name,
            "mode": "fault" if connected and remembered.fault else report["mode"],
            "fault": remembered.fault,
            "problem": next(filter(None, problems), None),
            "tick": None if math.isnan(row[recording.TICK]) else int(row[recording.TICK]),
            "rate_hz": self.rig.rate_hz,
            "sensors": values["sensors"] if connected else {},
            "actuators": values["applied"] if connected else {},
            "targets": values["target"] if connected else {},
            "waiting_for": report["waiting_for"],
            "controller": self.controllers.status(),
            "loading": self.controllers.loading > 0,
            "shadow": shadow and report["shadow"] and {"name": shadow.name, **report["shadow"]},
            "stream": self.streams.status(),
            "counters": dict.fromkeys(COUNTERS, 0)
            | report["counters"]
            | {"loop_restarts": self._loop_restarts},
            "timing": report["timing"],
            "realtime": self._realtime,
            "recording": self._recorder.status(),
            "lock_step": report["lock_step"],
            "processes": {"supervisor": os.getpid(), "loop": self._loop.pid},
        }

    def _turn(self) -> None:
        channel, endpoints = self._loop.channel, self._endpoints
        self._poller.register(channel.fileno(), zmq.POLLIN | (zmq.POLLOUT if channel.unsent else 0))
        ready = dict(self._poller.poll(100 if self.streams.current else 300))
        now = time.monotonic()
        was_held_up, self._last_turn = now - self._last_turn > HELD_UP_S, now
        if was_held_up:
            self._loop.heard_at = now
        if channel.fileno() in ready:
            channel.flush()
            try:
                self._loop.receive(lambda kind, *rest: getattr(self, f"_on_{kind}")(*rest))
            except EOFError:
                self._replace_loop("The loop process died")
        if endpoints.commands in ready or was_held_up:
            self._serve(was_held_up)
        if endpoints.telemetry in ready:
            endpoints.note_subscription()
        for worker in (self._disk, self.controllers.vetter):
            if worker.fileno() in ready:
                worker.collect()
        patience_s = HUNG_WHILE_STOPPING_S if self._unconfirmed_stops else HUNG_S
        if now - self._loop.heard_at > (patience_s if self._loop.started else LOOP_START_S):
            self._replace_loop("The loop process hung")
        self.streams.maintain(now)

    def _serve(self, was_held_up: bool) -> None:
        socket = self._endpoints.commands
        # After a stall, whatever has piled up may be from clients that gave up long ago.
        while socket.poll(50 if was_held_up else 0):
            frames = socket.recv_multipart()
            split = frames.index(b"") + 1 if b"" in frames else 1
            caller = Caller(functools.partial(self._endpoints.reply, frames[:split]))
            self._commands.handle(frames[split:], caller, was_held_up)
            if not was_held_up:
                break

    def _start_loop(self, may_adopt: bool) -> None:
        self._loop = LoopProcess(self.rig_text, self._rig_path, may_adopt)
        self._last_row = np.full(self._layout.width, np.nan)
        self.report: dict[str, Any] = {
            "mode": "disconnected",
            "problem": "The daemon is starting.",
            "suspended": False,
            "waiting_for": None,
            "lock_step": False,
            "shadow": None,
            "counters": {},
            "timing": {},
        }
        self.controllers.active = self.controllers.shadow = None
        self.controllers.restore(Caller())

    def _replace_loop(self, what_happened: str) -> None:
        if not self._loop.started:
            raise LooprigError(f"{what_happened} as it started. The log above says why.")
        self._notice = f"{what_happened} and was replaced. Arm the rig again."
        log.error(self._notice)
        self._loop_restarts += 1
        self._should_arm = False
        must_stop = self._unconfirmed_stops > 0
        self._poller.unregister(self._loop.channel.fileno())
        awaited = self._loop.kill()
        stop_error = self._stop_directly() if must_stop else None
        self.streams.end("aborted", self._notice)
        self._start_loop(math.isinf(self.rig.host_timeout_s) and not must_stop)
        for name, on_reply in awaited:
            on_reply(stop_error if name == "stop" else self._notice)

    def _stop_directly(self) -> str | None:
        """With no loop to do it. The board obeys a Stop that has any token."""
        assert self.rig.board
        try:
            with contextlib.closing(SerialPort(self.rig.board.port, self.rig.board.baud)) as port:
                port.write(encode(wire.Stop(0, 0)) * 3)
        except PortError as error:
            return str(error)
        return None

    def _wind_down(self) -> None:
        """Leaves the board safe, unless its rig must go on holding, and the learned state saved."""
        systemd.notify("STOPPING=1")
        done: list[object] = []
        if math.isinf(self.rig.host_timeout_s):
            self.controllers.save(done.append)
        else:
            self.stop_board(lambda _: self.controllers.save(done.append))
        deadline = time.monotonic() + SHUTDOWN_S
        while not done and self._loop.started and time.monotonic() < deadline:
            self._turn()

    def _on_started(self, granted: dict[str, bool]) -> None:
        self._loop.started, self._realtime = True, granted
        if not all(granted.values()):
            log.warning(
                "Running without %s, so other programs can delay commands. See `looprig doctor`.",
                " or ".join(right.replace("_", " ") for right, has in granted.items() if not has),
            )
        log.info("Serving the rig %r at %s.", self.rig.name, self.paths.command_socket)
        systemd.notify("READY=1")

    def _on_report(self, report: dict[str, Any]) -> None:
        before, self.report = self.report, report
        self.order("alive")
        if report["port_is_busy"] and not self._has_had_port:
            raise LooprigError(report["problem"])
        if report["problem"] and report["problem"] != before["problem"]:
            log.warning(report["problem"])
        systemd.notify(f"WATCHDOG=1\nSTATUS={report['mode']} {report['problem'] or ''}")
        if report["mode"] == "disconnected":
            return
        self.controllers.maintain(time.monotonic(), report["mode"])
        self._recorder.ask_for_checkpoint(lambda: self.order("checkpoint", purpose="rotate"))
        if self._should_arm and not self.controllers.loading:
            self._should_arm = False
            with contextlib.suppress(LooprigError):
                self._commands.arm(requests.Arm(), Caller())

    def _on_rows(self, content: bytes) -> None:
        rows = self._layout.rows(content)
        self._last_row = rows[-1]
        self._recorder.add(rows)
        self.streams.on_rows(rows)
        if self._endpoints.wanted(b"samples"):
            self._endpoints.publish(b"samples", self._layout.as_columns(rows, self.rig.period_s))
        longest_s, since = self.rig.safety.max_armed_s, self._armed_at_tick
        armed_ticks = 0 if since is None else rows[-1, recording.TICK] - since
        if longest_s and armed_ticks >= self.rig.ticks(longest_s):
            self._armed_at_tick = None
            self._notice = f"Stopped after `safety.max_armed_s`, {longest_s:g} s."
            self._commands.stop(requests.Stop(), Caller())

    def _on_checkpoint(self, mark: dict[str, Any], file: str) -> None:
        self.controllers.on_checkpoint(mark, file)

    def _on_event(self, event: dict[str, Any]) -> None:
        self._recorder.add(event | {"time_ns": time.time_ns()})
        self._endpoints.publish(b"events", event)
        match event:
            case {"event": "connected"}:
                self._on_connected(event["board"], event["was_reset"])
            case {"event": "disconnected", "reason": reason}:
                self.report["mode"], self._armed_at_tick = "disconnected", None
                self.report["problem"] = reason
                self._notice = f"The connection was lost, and the rig is not armed. {reason}"
                log.warning(reason)
            case {"event": "mode", "mode": mode}:
                self._on_mode(mode, event["tick"])
            case {"event": "fault", "reason": reason} if not self.stored.now.fault:
                log.error(reason)
                self.stored.update(fault=reason)
            case {"event": "lead_in"} if self.streams.current:
                self.streams.current.lead_in_s = event["seconds"]
            case {"event": "stream", "state": state}:
                self._on_stream_end(state, event["reason"])

    def _on_connected(self, board: str, was_reset: bool) -> None:
        log.info("Connected to the %s board.", board)
        self._has_had_port = True
        if self.held_port is not None:
            os.close(self.held_port)
            self.held_port = None
        if was_reset and self.stored.now.has_connected:
            limited = [each.name for each in self.rig.sensors if each.is_position and each.limits]
            self.stored.update(needs_zero=limited)
        self.stored.update(has_connected=True)
        if self.stored.now.fault:
            self.order("trip")

    def _on_mode(self, mode: str, tick: int) -> None:
        log.info("Mode: %s.", mode)
        self.report["mode"] = mode
        if mode not in ARMED:
            self._armed_at_tick = None
            self.controllers.save()
        elif self._armed_at_tick is None:
            self._armed_at_tick, self._notice = tick, None

    def _on_stream_end(self, state: str, reason: str | None) -> None:
        stream = self.streams.current
        self.streams.end(state, reason)
        if stream is None or state == "replaced":
            return
        usual = self.rig.safety.on_end if state == "done" else self.rig.on_abort
        if stream.then == "safe" or (usual == "safe" and (state != "done" or not stream.then)):
            self.order("stop_at_rest")
