"""What the board makes of its readings, and what its duties do to the pins."""

import numpy as np
import pytest

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.messages import FULL_DUTY, Fault, Mode, Result, SensorKind
from looprig_protocol.serial.scaling import wrap_int32
from tests.firmware.board import MIDDLE, PIN, SAFE, Board, rig_requests

LIMITS = {"low": 10_000, "high": 50_000}
HALF = FULL_DUTY // 2
WHOLE_RANGE = {"low": 0, "high": FULL_DUTY, "safe": HALF}
POSITION = {"kind": SensorKind.POSITION}


@pytest.mark.parametrize(
    ("edge", "beyond", "fault"),
    [(10_000, 9999, Fault.BELOW_LIMIT), (50_000, 50_001, Fault.ABOVE_LIMIT)],
)
def test_a_limit_trips_on_three_steps_beyond_it_even_between_samples(edge, beyond, fault):
    board = Board.armed(timing={"steps_per_tick": 100}, sensor=LIMITS)
    for reading in (edge, edge, edge, beyond, beyond, MIDDLE, beyond, beyond):
        board.step(reading=reading)
    assert board.mode is Mode.FALLBACK
    (event,) = board.step()
    assert (event.fault, event.channel, board.duty) == (fault, 0, SAFE)
    board.ask(wire.Clear)
    assert board.arm() is Result.OUTSIDE_LIMITS and board.last(wire.Ack).channel == 0


def test_a_sensor_is_dead_only_if_it_ignores_a_large_change():
    dead, nudged, at_plateau = (Board.armed(response={}) for _ in range(3))
    dead.drive(SAFE + 10_000, steps=51)
    assert dead.mode is Mode.CONTROL
    dead.drive(SAFE + 10_000)
    assert dead.last(wire.Event).fault is Fault.DEAD_SENSOR
    nudged.drive(SAFE + 9999, steps=120)
    at_plateau.drive(SAFE + 20_000, steps=40)
    at_plateau.step(reading=MIDDLE + 100)
    at_plateau.drive(SAFE + 20_000, steps=120)
    assert nudged.mode is at_plateau.mode is Mode.CONTROL


def test_a_sample_holds_the_mean_of_its_last_readings_and_of_all_its_duties():
    timing = {"steps_per_tick": 10, "delay_ticks": 0}
    board = Board.armed(reading=0, timing=timing, sensor={"oversample": 4}, fallback=None)
    board.step(4, reading=400)
    board.command(SAFE + 1000)
    sample = board.step(6, reading=1000)[-1]
    assert (sample.sensors, sample.applied) == ([850], [SAFE + 600])


def test_a_curve_is_straight_between_its_points_and_flat_beyond():
    points = [(1000, 60_000), (5000, 20_000), (30_000, 9000), (40_000, 9500), (60_000, 100)]
    board = Board.running(sensor={"points": len(points)}, points=points)
    readings = [*range(0, 2**16, 499), *(reading for reading, _ in points)]
    counts = [board.step(reading=reading)[0].sensors[0] for reading in readings]
    assert counts == pytest.approx(np.interp(readings, *zip(*points, strict=True)), abs=1)


def test_a_position_keeps_its_zero_through_a_wrap_and_a_new_configuration():
    board = Board.running(reading=2**31 - 10, sensor=POSITION | {"low": -100, "high": 100})
    assert board.arm() is Result.OUTSIDE_LIMITS
    board.ask(wire.Zero)
    assert board.arm() is Result.DONE and board.ask(wire.Zero) is Result.WRONG_MODE
    assert board.step(20, reading=wrap_int32(2**31 + 30))[-1].sensors == [40]
    assert board.mode is Mode.FALLBACK
    board.ask(wire.Stop)
    for request in rig_requests(sensor=POSITION):
        board.ask(request)
    assert board.step()[0].sensors == [40]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_speed_has_no_glitch_where_its_count_wraps(direction):
    limit = 10 * 2**wire.SPEED_BITS
    sensor = {"kind": SensorKind.SPEED, "speed_shift": 3, "low": -limit, "high": limit}
    board = Board.armed(reading=wrap_int32(2**31 - direction * 500), sensor=sensor)
    board.step(100, reading=wrap_int32(board.reading + direction * 1000))
    assert board.mode is Mode.FALLBACK
    board.step(10, reading=board.reading + direction * 110)
    assert board.mode is Mode.FAULT


def test_lost_counts_are_a_fault_even_when_not_armed():
    board = Board.running(sensor=POSITION)
    board.engine.lose_counts(0)
    assert board.step()[0].fault is Fault.LOST_COUNTS


@pytest.mark.parametrize(
    ("wiring", "forward", "reverse"),
    [
        ({"forward_pin": 4}, {PIN: 2000, 4: FULL_DUTY}, {PIN: 2000, 4: 0}),
        ({"forward_pin": 4, "reverse_pin": 5}, {4: FULL_DUTY, 5: 0}, {4: 0, 5: FULL_DUTY}),
        ({"reverse_pwm_pin": 10}, {PIN: 2000, 10: 0}, {PIN: 0, 10: 2000}),
        ({"invert": True}, {PIN: HALF - 1000}, {PIN: HALF + 1000}),
    ],
)
def test_each_wiring_goes_both_ways_and_is_enabled_only_while_armed(wiring, forward, reverse):
    board = Board.running(actuator=WHOLE_RANGE | wiring | {"enable_pin": 6})
    assert board.pins.levels[6] == 0
    board.arm()
    for duty, levels in [(HALF + 1000, forward), (HALF - 1000, reverse)] * 2:
        board.drive(duty)
        assert {pin: board.pins.levels[pin] for pin in levels} == levels
    assert board.pins.levels[6] == FULL_DUTY
    board.ask(wire.Trip)
    assert board.pins.levels[6] == 0


@pytest.mark.parametrize("percent", [0, 30, 100])
def test_a_relay_is_on_for_its_share_of_a_window_and_off_at_once_on_stop(percent):
    board, on = Board.armed(actuator=WHOLE_RANGE | {"safe": 0, "window_steps": 50}), []
    for _ in range(150):
        board.drive(FULL_DUTY * percent // 100)
        on.append(board.pins.levels[PIN] > 0)
    assert sum(on[50:]) == percent and np.count_nonzero(np.diff(on[50:])) <= 4
    board.ask(wire.Stop)
    assert board.pins.levels[PIN] == 0
