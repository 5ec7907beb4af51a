"""One suite for the native core, the Uno's image, the generic port and, in part, a real board."""

import contextlib
import random

import pytest

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.messages import FULL_DUTY, Fault, Mode, Result
from looprig_protocol.serial.readings import Readings
from tests.hil.boards import TOKEN, RealBoard, Session, make_engine, plain_rig
from tests.rigs import preset_rig

ENGINES = ["native", "avr", "generic"]
HALF = FULL_DUTY // 2


@pytest.fixture(params=[*ENGINES, "real"])
def board(request):
    """Nothing but its port is looked at, so it may be a real one."""
    edit = {"rate_hz": 20, "delay_ticks": 2, "safety.host_timeout_s": 0.5}
    if request.param != "real":
        rig = plain_rig(1, 1, edit)
        yield Session(rig, make_engine(request.param, rig))
        return
    if not (port := request.config.getoption("--port", None)):
        pytest.skip("a real board is tested with `pytest tests/hil/test_engines.py --port DEVICE`")
    rig = plain_rig(1, 1, edit | {"board.model": request.config.getoption("--board")})
    engine = RealBoard(port, rig.board.baud)
    with contextlib.closing(engine.port):
        session = Session(rig, engine)
        session.request(wire.Clear(0, 0))
        yield session
        session.request(wire.Stop(0, 0))


def test_a_command_is_applied_exactly_its_delay_later(board):
    assert board.arm() is Result.DONE
    board.next_sample()
    duties = range(10_000, 20_000, 1000)
    samples = [board.command([duty]) for duty in duties]
    assert [each.tick - samples[0].tick for each in samples] == list(range(10))
    assert [each.applied[0] for each in samples[2:]] == list(duties[:-2])


def test_silence_leads_to_the_fallback_and_then_to_a_latched_fault(board):
    board.arm()
    board.command([HALF], ticks=4)
    modes = [board.next_sample().mode for _ in range(12)]
    assert sorted(set(modes), key=modes.index) == [Mode.CONTROL, Mode.FALLBACK, Mode.FAULT]
    assert board.event.fault is Fault.HOST_SILENT and board.sample.applied == [0]
    assert board.arm() is Result.WRONG_MODE


def test_damaged_and_late_commands_are_never_applied(board):
    board.arm()
    before = board.command([HALF], ticks=4)
    frame = bytearray(encode(wire.Command(TOKEN, before.tick, [60_000])))
    frame[-5] ^= 0x10
    board.engine.receive(bytes(frame))
    board.send(wire.Command(0, before.tick - 3, [60_000]))
    board.next_sample()
    after = [board.command([HALF]) for _ in range(4)]
    assert {each.applied[0] for each in after} == {HALF}
    assert (after[-1].damaged - before.damaged, after[-1].late - before.late) == (1, 1)


def test_stop_is_obeyed_at_once(board):
    board.arm()
    board.command([HALF], ticks=4)
    assert board.request(wire.Stop(0, 0)).mode is Mode.SAFE
    board.next_sample()
    assert board.command([HALF], ticks=3).applied == [0]


def session_on(kind, rig, **options):
    return Session(rig, make_engine(kind, rig, **options))


@pytest.mark.parametrize("kind", ENGINES)
def test_with_no_delay_a_command_reaches_the_pins_on_arrival(kind):
    session = session_on(kind, plain_rig(1, 1, {"rate_hz": 10, "delay_ticks": 0}))
    session.arm()
    for duty in (10_000, 50_000, 20_000):
        session.send(wire.Command(0, session.next_sample().tick, [duty]))
        assert session.engine.duties == pytest.approx([duty], abs=FULL_DUTY / 200)


@pytest.mark.parametrize("preset", ["rc", "wheel", "oven"])
def test_both_engines_give_the_same_outputs_for_the_same_inputs(preset):
    """Through the fallback, control, the hold time and a fault. Each reading lasts for a tick."""
    rig = preset_rig(preset, {"rate_hz": 250, "delay_ticks": 2, "safety.host_timeout_s": 0.3})

    def outputs(kind):
        session, generator, seen = session_on(kind, rig), random.Random(1), []
        session.request(wire.Arm(0, 0, 2**20))
        # The engines take different times to configure, so the PID starts again from one state.
        session.command([HALF] * len(rig.actuators), ticks=30)
        for tick in range(300):
            session.counts = [
                count + generator.randint(-5, 5) * (1 if sensor.encoder else 128)
                for count, sensor in zip(session.counts, rig.sensors, strict=True)
            ]
            values = [generator.randint(25_000, 40_000) for _ in rig.actuators]
            if tick < 60 or 150 < tick < 180:
                session.send(wire.Command(0, session.sample.tick, values))
            elif tick < 150:
                session.send(wire.Follow(0, session.sample.tick, session.counts[: len(values)]))
            for _ in range(session.clock.steps_per_tick):
                session.run()
            sample = session.sample
            seen.append((sample.mode, sample.sensors, sample.applied, session.engine.duties))
        return seen

    native, avr = outputs("native"), outputs("avr")
    assert [each[:3] for each in native] == [each[:3] for each in avr]
    assert {each[0] for each in avr} == {Mode.CONTROL, Mode.FALLBACK, Mode.FAULT}
    if preset != "oven":  # A relay's pin shows its duty only over a window.
        for ours, theirs in zip(native, avr, strict=True):
            assert ours[3] == pytest.approx(theirs[3], abs=FULL_DUTY / 3000)


WIRINGS = {
    "one direction pin": {"direction_pins": [8]},
    "two inputs and an enable": {"direction_pins": [7, "A3"], "enable_pin": 4},
    "two PWM inputs, inverted": {"reverse_pin": 10, "invert": True},
    "locked anti-phase": {"enable_pin": 4},
    "a narrow timer": {"pin": 5, "direction_pins": [8]},
    "the step timer": {"pin": 3, "direction_pins": [8]},
}


@pytest.mark.parametrize("kind", ENGINES[1:])
@pytest.mark.parametrize("wiring", WIRINGS)
def test_a_bridge_gets_its_duty_from_the_pins(kind, wiring):
    keys = {"range": [-12, 12], **WIRINGS[wiring]}
    rig = plain_rig(1, 1, {"rate_hz": 100} | {f"actuator.0.{k}": v for k, v in keys.items()})
    session = session_on(kind, rig)
    assert session.engine.duties == [HALF]
    session.arm()
    for duty in (0, 9000, HALF, 50_000, FULL_DUTY, 100):
        session.command([duty], ticks=3)
        assert session.engine.duties == pytest.approx([duty], abs=FULL_DUTY / 200)
    session.request(wire.Stop(0, 0))
    assert session.engine.duties == [HALF]


@pytest.mark.parametrize("kind", ENGINES)
def test_a_relay_is_on_for_its_share_and_a_thermistor_reads_true(kind):
    rig = preset_rig("oven", {"rate_hz": 10, "delay_ticks": 1, "actuator.0.window_s": 0.2})
    session, thermistor = session_on(kind, rig), rig.sensors[0].thermistor
    for celsius in (10, 60, 120, 170):
        session.counts = [round(thermistor.share_at(celsius) * 2**16) // 64 * 64 + 32]
        session.next_sample()
        true = thermistor.celsius_at(session.counts[0] / 2**16)
        assert Readings(rig).update(session.next_sample().sensors) == pytest.approx([true], abs=0.3)
    session.arm()
    session.command([FULL_DUTY // 4], ticks=4)
    shares = [session.command([FULL_DUTY // 4]) and session.engine.duties[0] for _ in range(4)]
    assert sum(shares) / 4 == pytest.approx(FULL_DUTY / 4, rel=0.03)
    session.counts = [2**16 - 32]  # A broken wire reads as cold.
    session.command([FULL_DUTY // 4], ticks=3)
    assert session.event.fault is Fault.BELOW_LIMIT and session.engine.duties == [0]


@pytest.mark.parametrize("kind", ENGINES)
def test_the_emergency_stop_latches_and_bars_arming(kind):
    session = session_on(kind, plain_rig(1, 1, {"rate_hz": 100, "board.emergency_stop_pin": 7}))
    session.arm()
    session.command([HALF], ticks=3)
    session.engine.emergency_stop = True
    session.run(3)
    assert session.engine.duties == [0]
    session.run(3)
    assert session.event.fault is Fault.EMERGENCY_STOP
    session.request(wire.Clear(0, 0))
    assert session.arm() is Result.EMERGENCY_STOP
    session.engine.emergency_stop = False
    assert session.arm() is Result.DONE


@pytest.mark.parametrize("kind", ENGINES)
def test_the_watchdog_releases_the_outputs_of_a_firmware_that_hangs(kind):
    session = session_on(kind, plain_rig(1, 1, {"rate_hz": 100}))
    session.arm()
    session.command([HALF], ticks=3)
    session.engine.hang()
    session.run(30)
    assert session.engine.duties == pytest.approx([HALF], rel=0.01)
    news = session.run(40) + session.run(10)
    assert session.engine.duties is None
    assert (news[-1].token, news[-1].checksum, news[-1].mode) == (0, 0, Mode.SAFE)


@pytest.mark.parametrize("kind", ENGINES)
def test_an_encoder_keeps_its_count_through_a_new_rig_and_reports_a_lost_edge(kind):
    rig = preset_rig("wheel", {"rate_hz": 100})
    session = session_on(kind, rig)
    for position in (30, 60, 20, -25):
        session.counts[0] = position
        assert session.next_sample().sensors[0] == position
    session.configure(preset_rig("wheel", {"rate_hz": 100, "actuator.0.fallback.kp": 5000.0}))
    assert session.sample.sensors[0] == -25 and session.sample.mode is Mode.SAFE
    session.engine.lose_counts(0)
    session.next_sample()
    session.next_sample()
    assert (session.event.fault, session.event.channel) == (Fault.LOST_COUNTS, 0)
