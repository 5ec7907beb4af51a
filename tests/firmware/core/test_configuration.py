"""A board refuses a rig that it could not run safely, whatever the host has checked."""

import pytest

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.messages import Mode, Result
from tests.firmware.board import HIGH, LOW, PIN, TOKEN, Board, rig_requests

WRONG = [
    ("timing", "sensors", 9),
    ("timing", "sensors", 2),
    ("timing", "actuators", 9),
    ("timing", "actuators", 0),
    ("timing", "steps_per_tick", 0),
    ("timing", "delay_ticks", wire.MAX_DELAY_TICKS + 1),
    ("timing", "average_shift", 32),
    ("sensor", "index", 1),
    ("sensor", "oversample", 2),
    ("sensor", "speed_shift", wire.SPEED_BITS + 1),
    ("sensor", "points", 200),
    ("actuator", "index", 1),
    ("actuator", "safe", LOW - 1),
    ("actuator", "safe", HIGH + 1),
    ("actuator", "high", wire.FULL_DUTY + 1),
]


@pytest.mark.parametrize(("part", "key", "value"), WRONG)
def test_a_wrong_or_incomplete_rig_never_starts(part, key, value):
    board = Board()
    results = [board.ask(request) for request in rig_requests(**{part: {key: value}})]
    assert results[-1] is Result.BAD_CONFIGURATION
    assert board.arm() is Result.WRONG_MODE and set(board.pins.levels) == {-1}


def test_references_to_what_is_not_there_are_refused():
    board = Board()
    board.ask(rig_requests()[0])
    for kind, fields in (
        (wire.ConfigureFallback, {"sensor": 1}),
        (wire.ConfigureFallback, {"index": 1}),
        (wire.ConfigureResponse, {"actuator": 1}),
        (wire.ConfigureResponse, {"index": 1}),
        (wire.ConfigurePoint, {"index": 200}),
        (wire.Zero, {"index": 1}),
    ):
        assert board.ask(kind, **fields) is Result.BAD_CONFIGURATION


def test_a_running_rig_cannot_be_altered_and_an_armed_one_cannot_be_replaced():
    board = Board.armed()
    configure, *parts = rig_requests(response={}, points=[(0, 0)])
    assert board.ask(configure) is Result.WRONG_MODE
    assert {board.ask(part) for part in parts} == {Result.BAD_CONFIGURATION}
    board.ask(wire.Stop)
    assert board.ask(configure) is Result.DONE
    assert board.pins.levels[PIN] == -1


def test_a_fault_outlasts_a_new_connection_and_a_new_rig():
    board = Board.armed()
    board.ask(wire.Trip)
    (welcome,) = board.send(wire.Hello(TOKEN, wire.PROTOCOL_VERSION))
    assert (welcome.checksum, welcome.mode) == (123, Mode.FAULT)
    assert {board.ask(request) for request in rig_requests()} == {Result.DONE}
    assert board.arm() is Result.WRONG_MODE
