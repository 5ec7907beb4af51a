"""The conversation with the board: handshake, configuration, and requests until acknowledged."""

import functools
import itertools
import math
import secrets
import time
from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, Protocol

import msgspec

from looprig_daemon.loop.diagnosis import why_no_welcome, why_unfit
from looprig_daemon.serial_port import PortBusy, PortError, SerialPort
from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import Decoder, encode

REOPEN_S = 0.25
HELLO_S = 0.25
REPEAT_S = 0.05
# An Uno's bootloader is deaf for up to 2 s after the port opens.
GREETING_PATIENCE_S = 4.0
SILENCE_S = 2.0
ADVANCE = encode(wire.Advance(1))

OnAck = Callable[[wire.Ack | None], None]
"""Gets None if the request was overtaken by a stop, or was not answered."""


class Phase(Enum):
    CLOSED = auto()
    GREETING = auto()
    CONFIGURING = auto()
    RUNNING = auto()


class Listener(Protocol):
    def on_connected(self, welcome: wire.Welcome, was_reset: bool) -> None: ...
    def on_disconnected(self, reason: str) -> None: ...
    def on_samples(self, samples: list[wire.Sample], newest: int) -> None: ...
    def on_event(self, event: wire.Event) -> None: ...


class Pending(NamedTuple):
    request: wire.Request
    on_ack: OnAck
    made_at: float


class Link:
    """Call `receive` when the port is readable, and `maintain` by the time that it last gave."""

    def __init__(self, rig: Rig, listener: Listener) -> None:
        self._rig, self._board, self._listener = rig, rig.require_board(), listener
        self._configuration = configuration(rig)
        self._silence_s = max(SILENCE_S, 3 * rig.period_s)
        self.port: SerialPort | None = None
        self.phase = Phase.CLOSED
        self.problem: str | None = None
        """Why there is no connection."""
        self.port_is_busy = False
        self.token = 0
        self.decoder = Decoder()
        self.stale_frames = 0
        self.lock_step = False
        self.advancing = False
        self.pending: deque[Pending] = deque()
        self._sequences = itertools.cycle(range(1, 256))
        self._simulated_s = 0.0
        self._held_answers = b""
        self._due = self._heard = self._greeted = 0.0
        self._discarded_before = 0

    def now(self) -> float:
        return self._simulated_s if self.lock_step else time.monotonic()

    def maintain(self) -> float:
        """Does what is due, and returns the seconds until more can be."""
        now = self.now()
        if self.phase is Phase.RUNNING and not self.pending and now - self._heard < self._silence_s:
            return self._silence_s
        if self.phase.value > Phase.GREETING.value and now - self._heard >= self._silence_s:
            self._greet(f"The board on {self._board.port} has gone silent. Check its cable.")
        elif now >= self._due:
            if self.port is None:
                self._open()
            elif self.phase is Phase.GREETING:
                self._say_hello()
            else:
                self._give_up_waiting(now)
                self._send_request()
        return REPEAT_S

    def receive(self) -> None:
        assert self.port
        try:
            messages = self.decoder.feed(self.port.read())
        except PortError as error:
            return self.close(str(error), REOPEN_S)
        token = self.token
        if len(messages) == 1 and type(only := messages[0]) is wire.Sample and only.token == token:
            return self._deliver([only], [only])  # Nearly every tick, so it skips the sorting.
        samples = [each for each in messages if type(each) is wire.Sample and each.token == token]
        run: list[wire.Sample] = []
        for message in messages:
            if type(message) is wire.Sample and message.token == self.token:
                run.append(message)
            else:
                self._deliver(run, samples)
                run = []
                self._handle(message)
        self._deliver(run, samples)

    def request(self, request: wire.Request, on_ack: OnAck = lambda _: None) -> None:
        """A Stop goes first, and cancels whatever could arm the board after it."""
        if isinstance(request, wire.Stop) and self.port:
            self._cancel(lambda each: isinstance(each, wire.Arm))
            self.port.make_room()
        request = msgspec.structs.replace(request, token=self.token, sequence=next(self._sequences))
        if isinstance(request, wire.Stop):
            self.pending.appendleft(Pending(request, on_ack, self.now()))
        else:
            self.pending.append(Pending(request, on_ack, self.now()))
        if self.pending[0].request is request:
            self._send_request()

    def advance(self) -> None:
        """Asks a lock-step simulator for one tick."""
        assert self.port
        self.advancing = True
        self.port.write(self._held_answers + ADVANCE)
        self._held_answers = b""

    def answer(self, message: wire.Command | wire.Follow) -> None:
        if self.lock_step:
            # Nothing happens before the next Advance, and one write is cheaper than two.
            self._held_answers += encode(message)
        elif self.port:
            self.port.write(encode(message))

    def close(self, reason: str, reopen_after_s: float) -> None:
        self._drop_connection(reason, Phase.CLOSED)
        if self.port:
            self.port.close()
        self.port, self.lock_step, self.advancing = None, False, False
        self._due = self.now() + reopen_after_s

    def _deliver(self, run: list[wire.Sample], all_read: list[wire.Sample]) -> None:
        if run and self.phase is Phase.RUNNING:
            self._listener.on_samples(run, all_read[-1].tick)
            self._heard = self.now()

    def _handle(self, message: wire.FromBoard) -> None:
        if isinstance(message, wire.Advanced):
            self._on_advanced(message.ticks)
        elif isinstance(message, wire.Welcome):
            self._on_welcome(message)
        elif message.token != self.token:
            self.stale_frames += 1
        elif isinstance(message, wire.Ack):
            self._on_ack(message)
        elif isinstance(message, wire.Event):
            self._listener.on_event(message)

    def _on_advanced(self, ticks: int) -> None:
        if not self.lock_step:
            self.lock_step, self._simulated_s = True, time.monotonic()
        if ticks:
            self.advancing = False
            self._simulated_s += self._rig.period_s

    def _open(self) -> None:
        try:
            self.port = SerialPort(self._board.port, self._board.baud)
        except PortError as error:
            self.problem, self._due = str(error), self.now() + REOPEN_S
            self.port_is_busy = isinstance(error, PortBusy)
        else:
            self.port_is_busy = False
            self._greet(f"Waiting for the board on {self._board.port} to answer.")

    def _greet(self, reason: str) -> None:
        self._drop_connection(reason, Phase.GREETING)
        self.token = (self.token + secrets.randbelow(2**16 - 2)) % (2**16 - 1) + 1
        self.decoder.foreign, self._discarded_before = None, self.decoder.discarded
        self._greeted = self.now()
        self._say_hello()

    def _say_hello(self) -> None:
        assert self.port
        hello = wire.Hello(self.token, wire.PROTOCOL_VERSION)
        self.port.write(b"\0" + encode(hello) + encode(wire.Advance(0)))
        self._due = self.now() + HELLO_S
        if self.now() - self._greeted > GREETING_PATIENCE_S:
            heard = self.decoder.discarded > self._discarded_before or self.decoder.holds_junk
            self.problem = why_no_welcome(self._board.port, self.decoder.foreign, heard)

    def _on_welcome(self, welcome: wire.Welcome) -> None:
        if self.phase is not Phase.GREETING:
            if welcome.token == 0:
                self._greet("The board was reset.")
        elif welcome.token == 0:
            self._say_hello()
        elif welcome.token != self.token:
            self.stale_frames += 1
        elif refusal := why_unfit(self._rig, welcome):
            self.problem, self._greeted = refusal, self.now()
        else:
            self.phase, self._heard = Phase.CONFIGURING, self.now()
            self._configure(welcome)

    def _configure(self, welcome: wire.Welcome) -> None:
        def on_ack(request: wire.Request, ack: wire.Ack | None) -> None:
            if ack and ack.result is not wire.Result.DONE:
                self.close(
                    f"The board refused {request}. Check the pins, and that `board.model` is "
                    f"this board, which says it is {welcome.model.name.lower()!r}.",
                    GREETING_PATIENCE_S,
                )
            elif ack and request is start:
                self._run(msgspec.structs.replace(welcome, mode=ack.mode), was_reset)

        start = self._configuration[-1]
        assert isinstance(start, wire.Start)
        was_reset = welcome.checksum == 0
        if welcome.checksum == start.checksum:
            return self._run(welcome, was_reset)
        for request in [wire.Stop(0, 0), *self._configuration]:
            self.request(request, functools.partial(on_ack, request))

    def _run(self, welcome: wire.Welcome, was_reset: bool) -> None:
        self.phase, self.problem = Phase.RUNNING, None
        self._listener.on_connected(welcome, was_reset)

    def _send_request(self) -> None:
        if self.port and self.pending:
            self.port.write(self._held_answers + encode(self.pending[0].request))
            self._held_answers = b""
        self._due = self.now() + REPEAT_S

    def _give_up_waiting(self, now: float) -> None:
        """Its sender hears of it; but a Stop or a Release is repeated until it gets through."""
        if self.phase is not Phase.RUNNING:
            return
        overdue = [each for each in self.pending if now - each.made_at > self._silence_s]
        for each in overdue:
            place = self.pending.index(each)
            if isinstance(each.request, wire.Stop | wire.Release):
                self.pending[place] = Pending(each.request, lambda _: None, math.inf)
            else:
                del self.pending[place]
            each.on_ack(None)
            if isinstance(each.request, wire.Arm):
                self.request(wire.Stop(0, 0))  # Perhaps only its Ack was lost.

    def _on_ack(self, ack: wire.Ack) -> None:
        self._heard = self.now()
        if self.pending and self.pending[0].request.sequence == ack.sequence:
            answered = self.pending.popleft()
            self._send_request()
            answered.on_ack(ack)

    def _cancel(self, condition: Callable[[wire.Request], bool]) -> None:
        cancelled = [each for each in self.pending if condition(each.request)]
        self.pending = deque(each for each in self.pending if not condition(each.request))
        for each in cancelled:
            each.on_ack(None)

    def _drop_connection(self, reason: str, phase: Phase) -> None:
        was_running = self.phase is Phase.RUNNING
        self.phase, self.problem = phase, reason
        if was_running:
            self._listener.on_disconnected(reason)
        self._cancel(lambda _: True)
