"""What only the chip can show: timers, the converter, edges, cycles and RAM."""

import math
import random

import pytest

from looprig.simulator.avr.drivers import waveform
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.boards import AVR_HZ, BOARDS
from looprig_protocol.serial.budget import RESERVED_EDGES_PER_S, cpu_share, highest_rate_hz
from looprig_protocol.serial.messages import FULL_DUTY, Fault, Mode
from tests.hil.boards import LONGEST_ANSWERS, Session, make_engine, measure_load, plain_rig
from tests.rigs import preset_rig


def on_avr(rig, **options):
    return Session(rig, make_engine("avr", rig, **options))


@pytest.mark.parametrize("rate_hz", [0.1, 7, 300, 1000, 1234])
def test_the_rate_is_exact_on_average(rate_hz):
    session = on_avr(plain_rig(1, 1, {"rate_hz": rate_hz, "delay_ticks": 3}))
    session.run(2)
    before = session.engine.state.cycles
    session.run(2000)
    steps = (session.engine.state.cycles - before) / AVR_HZ / session.clock.step_s
    assert steps == pytest.approx(2000, abs=0.5)


@pytest.mark.parametrize(
    ("pin", "hz"), [(9, 1), (9, 50), (10, 4000), (9, 25_000), (5, 7812), (6, 61)]
)
def test_pwm_has_the_chosen_frequency_and_keeps_its_cap(pin, hz):
    keys = {"actuator.0.pin": pin, "actuator.0.pwm_hz": hz, "actuator.0.limits": [0, 0.75]}
    session = on_avr(plain_rig(1, 1, {"rate_hz": 100} | keys))
    assert waveform(session.engine.memory, pin).share == 0
    session.arm()
    session.command([FULL_DUTY], ticks=3)
    assert waveform(session.engine.memory, pin) == pytest.approx((0.75, hz), rel=0.001)


@pytest.mark.parametrize("reference", ["supply", "external", "internal"])
def test_four_sensors_are_read_against_the_chosen_reference(reference):
    rig = plain_rig(4, 4, {"rate_hz": 100, "board.adc_reference": reference})
    engine = make_engine("avr", rig)
    engine.run(20, [0] * 4)
    assert engine.memory[0x7C] == 0  # ADMUX: no reference may fight one that is wired to AREF.
    session = Session(rig, engine, [32, 100 * 64 + 32, 777 * 64 + 32, 1023 * 64 + 32])
    assert session.next_sample().sensors == session.counts
    welcome = next(each for each in session.messages if type(each) is wire.Welcome)
    assert (welcome.max_sensors, welcome.max_actuators) == (
        BOARDS["uno"].sensors,
        BOARDS["uno"].actuators,
    )


def test_the_longest_delay_that_the_ram_allows_works():
    session = on_avr(plain_rig(4, 4, {"rate_hz": 200, "delay_ticks": 16, "safety.hold_s": 0.1}))
    session.arm()
    applied = [session.command([1000 + tick] * 4).applied[3] for tick in range(60)]
    assert applied[20:] == list(range(1004, 1044))


def test_position_and_speed_from_one_encoder_wrap_at_20000_edges_a_second():
    encoder = {"pins": [4, "A2"], "counts_per_turn": 1000}
    sensors = [
        {"name": "y0", "encoder": encoder},
        {"name": "speed", "range": [-200, 200], "encoder": encoder | {"measures": "speed"}},
    ]
    rig = plain_rig(1, 1, {"rate_hz": 1000, "delay_ticks": 3, "sensor": sensors})
    first = 2**31 - 1000
    engine = make_engine("avr", rig, first_tick=2**32 - 50, first_count=first)
    session = Session(rig, engine, [first] * 2)
    for moved in [*range(0, 2000, 20), *range(2000, -1, -20), 0, 0]:
        session.counts = [(first + moved + 2**31) % 2**32 - 2**31] * 2
        session.run()
    assert session.sample.sensors == [first] * 2 and session.sample.mode is Mode.SAFE
    assert min(each.sensors[0] for each in session.messages[-200:]) < 0


@pytest.mark.parametrize("edges_per_ms", [70, 400, 5000])
def test_edges_that_come_too_fast_are_a_fault_and_starve_nothing(edges_per_ms):
    session = on_avr(preset_rig("wheel", {"rate_hz": 100}))
    session.arm()
    for _ in range(20):
        session.counts[0] += 10 * edges_per_ms
        session.next_sample()
    assert session.event.fault is Fault.LOST_COUNTS
    ticks = [each.tick for each in session.messages if type(each) is wire.Sample]
    assert ticks == list(range(1, len(ticks) + 1))
    assert session.engine.duties == [FULL_DUTY / 2]


@pytest.mark.parametrize("gain", [0.013, -0.11, 7.3, -900])
def test_the_chips_own_multiplication_gives_the_duties_of_the_portable_one(gain):
    gains = {"kp": gain, "ki": 2.7 * gain, "kd": gain / 310, "runaway": math.inf}
    fallback = {"actuator.0.fallback": {"sensor": "y0"} | gains}
    rig = plain_rig(1, 1, {"rate_hz": 250, "delay_ticks": 2} | fallback)

    def duties(kind):
        session, generator, seen = Session(rig, make_engine(kind, rig)), random.Random(0), []
        session.arm()
        session.command([FULL_DUTY // 2], ticks=5)
        for _ in range(150):
            error = generator.choice([-1, 1]) * round(2 ** generator.uniform(0, 23))
            session.counts = [2**15 + 32 + 64 * generator.randint(-2, 2)]
            session.send(wire.Follow(0, session.sample.tick, [session.counts[0] + error]))
            for _ in range(session.clock.steps_per_tick):
                session.run()
            seen += session.sample.applied
        return seen

    on_chip = duties("avr")
    assert on_chip == duties("native") and len(set(on_chip)) > 5


@pytest.mark.parametrize("answer", [wire.Command, wire.Follow])
def test_the_load_at_1_khz_with_two_analogue_channels(answer):
    rig = preset_rig("rc", {"rate_hz": 1000, "delay_ticks": 3})
    busy, failed, session = measure_load(rig, answer)
    assert busy < 0.6 and failed == 0
    assert session.engine.state.byte_cycles == 10 * AVR_HZ / rig.board.baud
    assert session.engine.used_ram_bytes <= 1400


@pytest.mark.parametrize("answer", [wire.Command, wire.Follow])
def test_20000_edges_a_second_cost_the_wheel_no_count_and_no_command(answer):
    _, failed, session = measure_load(preset_rig("wheel", {"delay_ticks": 3}), answer)
    session.run(2)
    assert failed == 0 and session.sample.sensors[0] == session.counts[0]


def test_edges_that_leave_the_steps_no_cycles_are_a_fault_and_not_a_reset():
    rig = preset_rig("arm", {"delay_ticks": 3, "board.model": "uno"})
    session = measure_load(rig, wire.Follow, edges_per_s=45_000)[2]
    assert session.event.fault is Fault.LOST_COUNTS


@pytest.mark.parametrize("name", ["1+1", "2+2", "4+4", "1+4", "4+1", "wheel", "arm", "oven"])
def test_a_rig_runs_at_the_highest_rate_that_is_not_refused(name):
    def rig_at(rate_hz):
        edit = {"rate_hz": rate_hz, "delay_ticks": 5}
        if "+" in name:
            return plain_rig(*map(int, name.split("+")), edit)
        return preset_rig(name, edit | {"board.model": "uno"})

    rig = rig_at(highest_rate_hz(rig_at(5000)))
    for answer, value in LONGEST_ANSWERS.items():
        busy, failed, session = measure_load(rig, answer, 400, RESERVED_EDGES_PER_S, value)
        assert failed == 0 and session.sample.mode in (Mode.FALLBACK, Mode.CONTROL)
        assert session.engine.used_ram_bytes <= 1400
    assert busy == pytest.approx(cpu_share(rig, rig.rate_hz), abs=0.15)
