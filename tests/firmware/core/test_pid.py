"""The fixed-point fallback, against the same law in floating point."""

import random

import pytest

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.messages import Fault, Mode, SensorKind
from looprig_protocol.serial.scaling import wrap_int32
from tests.firmware.board import HIGH, HOLD, LOW, MIDDLE, SAFE, Board

NO_TIMEOUT = {"timeout_steps": 0}


def gains(kp=0.0, ki=0.0, kd=0.0, share=0.0, **others):
    """Duty per count: `ki` for each update, and `kd` on the value minus its low-pass."""
    return {
        "kp": round(kp * 2**wire.KP_BITS),
        "ki": round(ki * 2**wire.KI_BITS),
        "kd": round(kd * 2 ** (wire.KI_BITS - wire.LAG_BITS)),
        "filter": round(share * 2**wire.FILTER_BITS),
        **others,
    }


def float_pid(kp, ki, kd, share, setpoints, values):
    integral, low_pass = float(SAFE), float(MIDDLE)
    for setpoint, value in zip(setpoints, values, strict=True):
        error = setpoint - value
        low_pass += share * (value - low_pass)
        output = kp * error - kd * (value - low_pass) + integral + ki * error
        if not (output > HIGH if ki * error > 0 else output < LOW):
            integral += ki * error
        yield min(max(output, LOW), HIGH)


@pytest.mark.parametrize("law", [(1.5, 2**-7, 0, 0), (3, 2**-6, 8, 2**-4), (-2, -(2**-8), -4, 0.5)])
@pytest.mark.parametrize("origin", [0, 2**30, 2**31 - MIDDLE])
def test_it_is_within_a_count_of_the_float_law_also_across_an_encoders_wrap(law, origin):
    rng, values, setpoints = random.Random(1), [MIDDLE], []
    for _ in range(8):
        setpoints += [rng.randint(12_000, 52_000)] * 100
        for _ in range(100):
            values.append(values[-1] + rng.randint(-200, 200))
    board = Board.armed(
        reading=wrap_int32(MIDDLE + origin),
        sensor={"kind": SensorKind.POSITION},
        fallback=gains(*law),
    )
    duties = []
    for setpoint, value in zip(setpoints, values[1:], strict=True):
        board.follow(wrap_int32(setpoint + origin))
        board.step(reading=wrap_int32(value + origin))
        duties.append(board.duty)
    assert duties == pytest.approx(list(float_pid(*law, setpoints, values[1:])), abs=1.1)
    assert {LOW, HIGH} & set(duties) and len(set(duties)) > 100


def test_a_slow_heaters_integral_step_is_not_rounded_away():
    board = Board.armed(timing=NO_TIMEOUT | {"steps_per_tick": 1000}, fallback=gains(ki=2**-17))
    board.follow(MIDDLE + 100)  # 1.2e-8 of the range for each update.
    board.step(100_000)
    assert board.duty == pytest.approx(SAFE + 100_000 * 100 * 2**-17, abs=1)


@pytest.mark.parametrize(("sign", "bound"), [(1, HIGH), (-1, LOW)])
def test_ten_minutes_of_saturation_leave_nothing_to_unwind(sign, bound):
    board = Board.armed(timing=NO_TIMEOUT | {"steps_per_tick": 1000})
    board.follow(MIDDLE + sign * 5000)
    board.step(600_000)
    assert board.duty == bound
    board.follow(MIDDLE - sign * 100)
    board.step()
    assert abs(board.duty - bound) > 5000


@pytest.mark.parametrize("own", [{}, {"has_setpoint": True, "setpoint": MIDDLE + 3000}])
def test_it_takes_over_without_a_bump_and_not_towards_an_old_setpoint(own):
    board = Board.armed(fallback=gains(4, 0.001, 8, 0.1, **own))
    board.follow(0)
    board.step(5, reading=20_000)
    board.step(reading=MIDDLE)
    board.drive(45_000, steps=3)
    board.follow(0)
    board.step(HOLD + 11)
    assert board.mode is Mode.FALLBACK
    assert board.duty == pytest.approx(45_000 + (10 * 3 if own else 0), abs=1)


def test_with_no_integral_it_still_steers_to_its_own_setpoint():
    board = Board.armed(fallback=gains(2, has_setpoint=True, setpoint=MIDDLE + 500))
    board.step()
    assert board.duty == SAFE + 1000


@pytest.mark.parametrize("healthy", [20_000, 40_000])
@pytest.mark.parametrize("waited", [0, HOLD + 1])
def test_after_a_controller_fault_it_starts_from_healthy_outputs(healthy, waited):
    board = Board.armed()
    board.drive(healthy, steps=150)
    board.drive(HIGH, steps=30)
    board.step(waited)
    board.ask(wire.Release, faulted=True)
    assert board.duty == pytest.approx(healthy, abs=5)


def test_it_runs_once_a_millisecond_at_faster_steps():
    board = Board.armed(timing={"steps_per_pid": 4}, fallback=gains(ki=1))
    board.follow(MIDDLE + 1)
    board.step(40)
    assert board.duty == SAFE + 10


@pytest.mark.parametrize("gain", [2**31 - 1, -(2**31)])
def test_the_largest_gains_and_errors_saturate_the_right_way(gain):
    law = {"kp": gain, "ki": gain, "kd": gain, "filter": 1}
    board = Board.armed(reading=0, sensor={"kind": SensorKind.POSITION}, fallback=law)
    for _ in range(20):
        board.step(reading=board.reading - 10**8)
        assert board.duty == (HIGH if gain > 0 else LOW)


def steer(board, wiring, has_inertia, by):
    """Follows a step on an integrating plant, and returns how far the plant went."""
    start, moved, speed = board.reading, 0.0, 0.0
    board.arm()
    for _ in range(1500):
        push = wiring * (board.duty - SAFE)
        speed = speed + push * 1e-4 if has_inertia else push * 1e-3
        moved += speed
        board.follow(start + by)
        board.step(reading=start + round(moved))
        if board.mode is Mode.FAULT:
            break
    board.ask(wire.Stop)
    return moved


@pytest.mark.parametrize("kind", [SensorKind.ANALOG, SensorKind.POSITION])
def test_a_loop_trips_once_its_wires_are_swapped_and_not_before(kind):
    board = Board.running(sensor={"kind": kind}, fallback=gains(8, 0.001, 30, 0.2, runaway_leg=300))
    has_inertia = kind is SensorKind.POSITION
    assert steer(board, 1, has_inertia, by=2000) == pytest.approx(2000, abs=300)
    assert board.mode is Mode.SAFE
    assert -20 * 300 < steer(board, -1, has_inertia, by=2000) < 0
    assert board.last(wire.Event).fault is Fault.WRONG_SIGN


def test_a_stale_setpoint_is_not_followed():
    board = Board.armed()
    board.follow(MIDDLE + 5000, age=21)
    board.step(5)
    assert board.duty == SAFE


def test_the_outputs_of_an_earlier_run_are_not_taken_for_healthy():
    board = Board.armed()
    board.drive(50_000, steps=100)
    board.ask(wire.Stop)
    board.arm()
    board.drive(HIGH, steps=5)
    board.ask(wire.Release, faulted=True)
    assert board.duty == SAFE


@pytest.mark.parametrize(("drift", "mode"), [(-10, Mode.FAULT), (10, Mode.FALLBACK)])
def test_a_steady_retreat_trips_against_a_heater_at_full_but_not_one_that_is_off(drift, mode):
    board = Board.armed(
        timing=NO_TIMEOUT, actuator={"safe": LOW}, fallback=gains(500, runaway_leg=300)
    )
    board.step(400, reading=MIDDLE + 400 * drift)
    assert board.mode is mode
