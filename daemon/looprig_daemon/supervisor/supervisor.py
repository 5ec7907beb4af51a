"""Waits for clients, the loop and the disk, and replaces a loop that dies or hangs."""

import contextlib
import logging
import math
import os
import signal
import socket
import time
from pathlib import Path
from typing import Any

import zmq

from looprig_daemon import cores
from looprig_daemon.channel import IfArmed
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
from looprig_daemon.supervisor.tracker import Tracker
from looprig_daemon.worker import Worker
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
# What arrives this soon after a stall piled up during it, perhaps from clients that gave up.
BACKLOG_S = 0.5
SHUTDOWN_S = 3.0


def serve(rig_path: Path) -> None:
    """Runs the daemon until SIGINT or SIGTERM."""
    cores.keep_to_background_cores()
    held_port = None
    while True:
        supervisor = Supervisor(rig_path, held_port)
        supervisor.run()
        if supervisor.quitting:
            return
        held_port = supervisor.held_port


def _read_runnable_rig(path: Path) -> tuple[str, Rig]:
    text = read_rig_text(path)
    rig = parse_rig(text, path)
    rig.require_board()
    configuration(rig)  # Refuses now what no board could run.
    return text, rig


class Supervisor:
    def __init__(self, rig_path: Path, held_port: int | None = None) -> None:
        self._rig_path = rig_path.absolute()
        self.rig_text, rig = _read_runnable_rig(rig_path)
        self.rig, self._board = rig, rig.require_board()
        self.held_port = held_port
        """Keeps the port open between two loops, since opening it afresh resets an Uno."""
        self.paths = RigPaths(rig.name, own=True)
        self.endpoints = Endpoints(rig, self.paths)
        self._disk = Worker()
        self.stored = Stored(self.paths.state, self._disk)
        self.recorder = Recorder(rig, self.rig_text, self.paths)
        self.streams = Streams(rig, self.order)
        self.controllers = Controllers(
            rig, self.paths, self.stored, self.recorder, self._disk, self.order
        )
        self.commands = Commands(self)
        self.stops = self.loop_restarts = 0
        self.quitting = self._reloading = False
        self._poller = zmq.Poller()
        self._signal_alarm, self._signal_bell = socket.socketpair()
        self._signal_bell.setblocking(False)
        self._last_turn = self._backlog_until = time.monotonic()
        barred = self.stored.now.stopped or self.stored.now.fault or held_port is not None
        self._start_loop("stop", should_arm=rig.safety.arm_at_start and not barred)

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "quitting", True))
        # ZeroMQ's poll goes on after a signal, and the rig would be stopped half a second late.
        signal.set_wakeup_fd(self._signal_bell.fileno())
        self._poller.register(self._signal_alarm.fileno(), zmq.POLLIN)
        for source in self.endpoints.sources:
            self._poller.register(source, zmq.POLLIN)
        for worker in (self._disk, self.controllers.vetter):
            self._poller.register(worker.fileno(), zmq.POLLIN)
        try:
            while not (self.quitting or self._reloading):
                self._turn()
            self._wind_down()
        finally:
            signal.set_wakeup_fd(-1)
            self.loop.kill()
            self.controllers.close()
            self.recorder.close()
            self._disk.close()
            self.endpoints.close()

    def order(self, name: str, on_reply: OnReply | None = None, **arguments: Any) -> None:
        self.loop.order(name, on_reply, **arguments)

    def stop_board(self, then: OnReply) -> None:
        self.stops += 1
        self.tracker.should_arm = False
        self.order("stop", then)

    def reload(self) -> None:
        if self.tracker.armed:
            raise LooprigError("The rig is armed. Run `looprig stop` first.")
        if _read_runnable_rig(self._rig_path)[1].name != self.rig.name:
            raise InputError("The rig's `name` has changed. Restart the daemon instead.")
        if self.held_port is None and self.tracker.report["mode"] != "disconnected":
            self.held_port = os.open(self._board.port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        self._reloading = True

    def release_held_port(self) -> None:
        if self.held_port is not None:
            os.close(self.held_port)
            self.held_port = None

    def _turn(self) -> None:
        channel, endpoints = self.loop.channel, self.endpoints
        self._poller.register(channel.fileno(), zmq.POLLIN | (zmq.POLLOUT if channel.unsent else 0))
        ready = dict(self._poller.poll(100 if self.streams.current else 500))
        now = time.monotonic()
        if now - self._last_turn > HELD_UP_S:
            self.loop.heard_at, self._backlog_until = now, now + BACKLOG_S
        self._last_turn = now
        if channel.fileno() in ready:
            try:
                self.loop.receive(self.tracker.handle)
            except EOFError:
                self._replace_loop("The loop process died")
        if endpoints.commands in ready and (admitted := endpoints.receive()):
            self.commands.handle(*admitted, was_held_up=now < self._backlog_until)
        endpoints.maintain(ready)
        for worker in (self._disk, self.controllers.vetter):
            if worker.fileno() in ready:
                worker.collect()
        patience_s = HUNG_WHILE_STOPPING_S if self.loop.owes("stop") else HUNG_S
        if now - self.loop.heard_at > (patience_s if self.loop.started else LOOP_START_S):
            self._replace_loop("The loop process hung")
        self.streams.maintain(now)

    def _start_loop(
        self, if_armed: IfArmed, *, should_arm: bool = False, notice: str | None = None
    ) -> None:
        if should_arm or math.isinf(self.rig.host_timeout_s):
            if_armed = "adopt"
        self.loop = LoopProcess(self.rig.name, self.rig_text, self._rig_path, if_armed)
        self.tracker = Tracker(self, should_arm, notice)
        self.controllers.active = self.controllers.shadow = None
        self.controllers.restore(Caller())

    def _replace_loop(self, what_happened: str) -> None:
        if not self.loop.started:
            raise LooprigError(f"{what_happened} as it started. The log above says why.")
        notice = f"{what_happened} and was replaced. Arm the rig again."
        log.error(notice)
        self.loop_restarts += 1
        must_stop = self.loop.owes("stop")
        self._poller.unregister(self.loop.channel.fileno())
        unanswered = self.loop.kill()
        stop_error = self._stop_directly() if must_stop else None
        self.streams.end("aborted", notice)
        # However fast the new loop starts, the fallback holds for as long as the rig file says.
        self._start_loop("stop" if must_stop or self.stored.now.stopped else "leave", notice=notice)
        for name, on_reply in unanswered:
            on_reply(stop_error if name == "stop" else notice)

    def _stop_directly(self) -> str | None:
        """With no loop to do it. The board obeys a Stop that has any token."""
        try:
            with contextlib.closing(SerialPort(self._board.port, self._board.baud)) as port:
                port.write(encode(wire.Stop(0, 0)) * 3)
        except PortError as error:
            return str(error)
        return None

    def _wind_down(self) -> None:
        """Leaves the board safe, unless its rig must go on holding, and the learned state saved."""
        if self.quitting:
            systemd.notify("STOPPING=1")
        self._poller.unregister(self._signal_alarm.fileno())
        self.commands.closing = True
        done: list[object] = []
        if math.isinf(self.rig.host_timeout_s):
            self.controllers.save(done.append)
        else:
            self.stop_board(lambda _: self.controllers.save(done.append))
        deadline = time.monotonic() + SHUTDOWN_S
        while not done and self.loop.started and time.monotonic() < deadline:
            self._turn()
