"""Every way into and out of the four modes, and when a command counts."""

import pytest

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import encode, frame_payload
from looprig_protocol.serial.messages import Fault, Mode, Result
from tests.firmware.board import HIGH, HOLD, LOW, MIDDLE, PIN, SAFE, TIMEOUT, TOKEN, Board

SAFE_MODE, FALLBACK, CONTROL, FAULT = Mode
# Ticks from which the test crosses the wrap of an unsigned count, and of a signed one.
FIRST_TICKS = [0, 2**32 - 5, 2**31 - 5]


def board_in(mode, **options):
    board = Board.running(**options) if mode is SAFE_MODE else Board.armed(**options)
    if mode is CONTROL:
        board.drive(40_000)
    if mode is FAULT:
        board.ask(wire.Trip)
    assert board.mode is mode
    return board


def press_emergency_stop(board):
    board.pins.emergency_stop = True
    board.step(2)


# What each cause makes of safe, fallback, control and fault.
CHANGES = {
    "arm": (Board.arm, [FALLBACK, FALLBACK, CONTROL, FAULT]),
    "stop": (lambda b: b.ask(wire.Stop), [SAFE_MODE, SAFE_MODE, SAFE_MODE, FAULT]),
    "stranger's stop": (lambda b: b.send(wire.Stop(99, 0)), [SAFE_MODE] * 3 + [FAULT]),
    "stranger's arm": (lambda b: b.send(wire.Arm(99, 1, 99)), list(Mode)),
    "stranger's clear": (lambda b: b.send(wire.Clear(99, 1)), list(Mode)),
    "clear": (lambda b: b.ask(wire.Clear), [SAFE_MODE, FALLBACK, CONTROL, SAFE_MODE]),
    "trip": (lambda b: b.ask(wire.Trip), [FAULT] * 4),
    "release": (lambda b: b.ask(wire.Release), [SAFE_MODE, FALLBACK, FALLBACK, FAULT]),
    "controller fault": (
        lambda b: b.ask(wire.Release, faulted=True),
        [SAFE_MODE, FALLBACK, FALLBACK, FAULT],
    ),
    "command": (lambda b: b.drive(41_000), [SAFE_MODE, CONTROL, CONTROL, FAULT]),
    "new connection": (lambda b: b.send(wire.Hello(99, 1)), list(Mode)),
    "hold time": (lambda b: b.step(HOLD + 1), [SAFE_MODE, FALLBACK, FALLBACK, FAULT]),
    "silence": (lambda b: b.step(TIMEOUT + 1), [SAFE_MODE, FAULT, FAULT, FAULT]),
    "emergency stop": (press_emergency_stop, [SAFE_MODE, FAULT, FAULT, FAULT]),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_what_each_cause_does_in_each_mode(cause):
    act, outcomes = CHANGES[cause]
    for before, after in zip(Mode, outcomes, strict=True):
        act(board := board_in(before))
        assert board.mode is after, before
        if after is not before:
            assert board.last(wire.Event).mode is after
        if after in (SAFE_MODE, FAULT):
            assert board.pins.levels[PIN] == SAFE


def test_a_board_drives_nothing_until_it_is_configured():
    board = Board()
    assert board.arm() is Result.WRONG_MODE
    board.ask(wire.Trip)
    assert board.step(10) == [] and set(board.pins.levels) == {-1}


@pytest.mark.parametrize("first_tick", FIRST_TICKS)
@pytest.mark.parametrize("delay", [0, 1, 7, wire.MAX_DELAY_TICKS])
def test_a_command_is_applied_once_at_exactly_its_tick(first_tick, delay):
    timing = {"delay_ticks": delay, "hold_steps": 100}
    board, duties = Board.armed(first_tick=first_tick, timing=timing), []
    for index in range(70):
        board.command(2000 + index)
        if delay == 0:
            board.command(50_000)  # A second answer to the same sample.
        duties.append(board.duty)
        board.step()
    assert duties == [SAFE] * delay + list(range(2000, 2070 - delay))
    assert board.last(wire.Sample).tick == (first_tick + 70) % 2**32


@pytest.mark.parametrize("first_tick", FIRST_TICKS)
def test_the_hold_time_and_the_timeout_are_exact(first_tick):
    board, modes = board_in(CONTROL, first_tick=first_tick), []
    for _ in range(TIMEOUT + 5):
        board.step()
        modes.append(board.mode)
    assert modes == [CONTROL] * HOLD + [FALLBACK] * (TIMEOUT - HOLD - 1) + [FAULT] * 6
    assert board.last(wire.Event).fault is Fault.HOST_SILENT


def test_only_a_fresh_answer_feeds_the_timeout():
    fed, starved, holding = Board.armed(), Board.armed(), Board.armed(timing={"timeout_steps": 0})
    for _ in range(TIMEOUT // 10 + 1):
        fed.follow()
        starved.follow(age=21)
        starved.follow(age=-3)
        starved.send(wire.Follow(TOKEN + 1, starved.tick, []))
        starved.send(wire.Command(TOKEN, starved.tick, [1, 2]))
        starved.send(wire.Hello(TOKEN, 1))
        starved.arm()
        for board in (fed, starved, holding):
            board.step(10)
    assert (fed.mode, starved.mode, holding.mode) == (FALLBACK, FAULT, FALLBACK)


def test_late_commands_are_counted_and_never_applied():
    board = Board.armed(timing={"delay_ticks": 3})
    for age in [3, 4, 300, -1] * 65:
        board.command(50_000, age)
    first, *rest = board.step(40)
    assert (first.late, first.age, rest[0].age) == (260 % 256, wire.NO_AGE - 1, wire.NO_AGE)
    assert {sample.applied[0] for sample in rest} == {SAFE}


@pytest.mark.parametrize("interruption", ["stop", "release", "new connection", "trip"])
def test_waiting_commands_do_not_outlive_an_interruption(interruption):
    board = Board.armed(timing={"delay_ticks": 5})
    board.command(50_000)
    CHANGES[interruption][0](board)
    board.send(wire.Hello(TOKEN, 1))
    board.ask(wire.Clear)
    board.arm()
    board.step(8)
    assert (board.mode, board.duty) == (FALLBACK, SAFE)


def test_duties_stay_within_their_bounds():
    board = Board.armed()
    for asked, given in ((0, LOW), (2**16 - 1, HIGH)):
        board.drive(asked)
        assert board.pins.levels[PIN] == given


def test_an_actuator_without_gains_falls_back_to_its_safe_value():
    board = board_in(CONTROL, fallback=None)
    board.step(HOLD + 3, reading=100)
    assert (board.mode, board.duty) == (FALLBACK, SAFE)


@pytest.mark.parametrize("first_tick", FIRST_TICKS)
def test_an_arm_that_was_held_up_has_expired(first_tick):
    board = Board.running(first_tick=first_tick)
    board.step(10)
    assert board.ask(wire.Arm, last_tick=first_tick + 2) is Result.EXPIRED


def test_a_repeated_request_is_acknowledged_but_not_obeyed_again():
    board = Board.running()
    board.send(arm := wire.Arm(TOKEN, 200, 99))
    board.send(wire.Stop(0, 0))
    assert board.send(arm) == [wire.Ack(TOKEN, 200, Result.DONE, wire.NO_CHANNEL, SAFE_MODE)]


def test_the_emergency_stop_ignores_a_spike_and_bars_arming():
    board = Board.armed()
    for pressed in (True, False, True, False):
        board.pins.emergency_stop = pressed
        board.step()
    assert board.mode is FALLBACK
    press_emergency_stop(board)
    board.ask(wire.Trip)
    reminders = [each.fault for each in board.step(16) if isinstance(each, wire.Event)]
    assert reminders and set(reminders) == {Fault.EMERGENCY_STOP}
    board.ask(wire.Clear)
    assert board.arm() is Result.EMERGENCY_STOP


def test_a_command_with_any_bit_flipped_or_byte_lost_is_not_applied_and_the_next_is():
    board = Board.armed(timing={"delay_ticks": 0})
    frame = encode(wire.Command(TOKEN, 0, [50_000]))
    for place in range(len(frame) - 1):
        for middle in [b"", *(bytes([frame[place] ^ 1 << bit]) for bit in range(8))]:
            board.send(frame[:place] + middle + frame[place + 1 :])
    assert board.duty == SAFE
    board.send(frame)
    assert board.duty == 50_000


def test_frames_that_are_no_message_are_counted_and_the_count_wraps():
    board = Board.running()
    junk = [b"\x91\x63", b"\x92\x08\x07", b"\x92\x0e\x07", b"\x92\x01\x07", b"\xc0"]
    for payload in junk * 52:
        assert board.send(frame_payload(payload)) == []
    board.send(wire.Advance(1))
    assert board.step()[0].damaged == 260 % 256


@pytest.mark.parametrize("cause", ["silence", "emergency stop", "limit", "dead sensor"])
def test_arming_again_starts_every_watch_afresh(cause):
    board = Board.armed(sensor={"high": 50_000}, response={}, timing={"delay_ticks": 0})

    def provoke():
        board.pins.emergency_stop = cause == "emergency stop"
        if cause == "dead sensor":
            board.command(HIGH)
        board.step(reading=50_001 if cause == "limit" else MIDDLE)

    while board.mode is not FAULT:
        provoke()
    board.pins.emergency_stop = False
    board.step(reading=MIDDLE)
    board.ask(wire.Clear)
    assert board.arm() is Result.DONE
    provoke()
    assert board.mode in (FALLBACK, CONTROL)


def test_token_0_is_never_a_connection():
    board = Board.running()
    board.send(wire.Hello(0, 1))
    assert board.send(wire.Arm(0, 1, 99)) == [] and board.mode is SAFE_MODE
