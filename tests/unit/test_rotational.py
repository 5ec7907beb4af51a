"""What the rotational controller does to a plant, and how its builder meets bad input."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from looprig import Controller, InputError
from looprig.demos.wheel import faded_sine
from looprig_models.log import Log
from looprig_models.plants.motor import Motor
from looprig_models.plants.wheel import Wheel
from looprig_models.rotational import build_published, build_rotational
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.nominal import nominal_model
from looprig_models.simulation import simulate
from tests import rotational_scenarios as scenarios
from tests.rigs import preset_rig
from tests.rotational_scenarios import REFERENCES, follow, two_sines, wheel_run

RIG = preset_rig("wheel")


@pytest.fixture(scope="module")
def ours():
    return build_rotational(RIG)


@pytest.fixture(scope="module")
def heavy_run(ours):
    return follow(RIG, ours, two_sines(RIG, 1.0, 2.0, 12), plant=Wheel(inertia=150, mass=3))


def test_it_learns_a_heavier_wheel(heavy_run):
    assert heavy_run.rms < 0.3
    assert heavy_run.controller.learned["learned.weights"][0, 0] == pytest.approx(1.5, abs=0.03)


def test_the_covariance_stays_symmetric_and_within_its_start(heavy_run):
    covariance = heavy_run.controller.learned["learned.covariance"]
    np.testing.assert_allclose(covariance, covariance.T, atol=1e-13)
    assert 0 < np.linalg.eigvalsh(covariance).min() < np.linalg.eigvalsh(covariance).max() <= 1


def test_without_adapting_it_learns_nothing_and_is_worse():
    outcome = wheel_run(RIG, build_rotational(RIG, adaptive=False), "heavy", REFERENCES[0], 6)
    assert not outcome.controller.learned
    assert 2 < outcome.rms < 20


@pytest.mark.parametrize("delay", [0, 7])
def test_it_learns_friction_from_a_guess_at_any_delay(delay):
    rig = preset_rig("wheel", {"delay_ticks": delay} | scenarios.FROM_A_GUESS)
    assert wheel_run(rig, build_rotational(rig), "friction", REFERENCES[0], 16).rms < 0.5


def test_slow_motion_is_enough_to_mend_a_guess_that_is_three_times_too_low():
    content = build_rotational(preset_rig("wheel", scenarios.FROM_A_GUESS))
    assert wheel_run(RIG, content, "heavy", REFERENCES[2], 24).rms < 0.3


def test_it_learns_an_actuators_lag(ours):
    class Lagging(Wheel):
        torque = 0.0

        def advance(self, u, duration_s):
            self.torque += 0.1 * (u[0] - self.torque)
            super().advance([self.torque], duration_s)

    assert follow(RIG, ours, two_sines(RIG, 1.2, 1.3, 20), plant=Lagging()).rms < 0.3


def test_it_is_quiet_until_a_load_comes_and_then_beats_the_pid(ours):
    load = np.repeat([0.0, 200.0], [4000, 3000])[:, None]
    pid, outcome = (
        wheel_run(RIG, content, "nominal", REFERENCES[2], 6, load=load)
        for content in (scenarios.pid_with_feed_forward(RIG, [100.4]), ours)
    )
    assert outcome.rms < 0.7 * pid.rms
    assert np.diff(outcome.log.u[2000:4000, 0]).std() < np.diff(pid.log.u[2000:4000, 0]).std()


@pytest.mark.parametrize("told", [True, False])
def test_it_recovers_from_saturation(ours, told):
    assert scenarios.recovery_s(RIG, ours, told=told, start_s=5) < 2


@pytest.mark.parametrize(("stiction_v", "amplitude"), [(100.0, 3.0), (100.0, 0.3), (0.4, 0.0)])
def test_after_a_long_jam_or_standstill_it_is_bounded_and_soon_good_again(stiction_v, amplitude):
    """At the motor's bandwidth, these seconds are as long as a minute is to the wheel."""
    rig = preset_rig("motor", scenarios.MOTOR)
    stuck = faded_sine(rig, amplitude, 5.0, 12) + 0.02
    plant = Motor("position", friction_v=0.3, stiction_v=stiction_v)
    controller = follow(rig, build_rotational(rig), stuck, plant=plant).controller
    assert np.abs(controller.learned["learned.weights"]).max() < 15
    assert np.abs(controller.learned["learned.covariance"]).max() <= 1 + 1e-9
    reference = two_sines(rig, 3.0, 5.0, 7)
    error = simulate(rig, controller, reference).truth - reference
    assert error[5000:7000].std() < 0.003


@pytest.mark.parametrize("rows_apart", [1, 10])
def test_a_reference_rounded_to_three_digits_does_not_shake_it(ours, rows_apart):
    smooth = faded_sine(RIG, *REFERENCES[0], 9)
    ticks = np.arange(len(smooth))
    rough = np.interp(ticks, ticks[::rows_apart], smooth[::rows_apart, 0].round(3))[:, None]
    outcome = follow(RIG, ours, rough)
    assert outcome.rms < 0.5 and outcome.noise < 20


def test_it_follows_right_up_to_a_corner(ours):
    reference = np.pad(faded_sine(RIG, *REFERENCES[0], 6), ((0, 1000), (0, 0)), mode="edge")
    assert follow(RIG, ours, reference).rms < 0.7


def test_a_step_does_not_spoil_what_it_knows(ours):
    outcome = follow(RIG, ours, np.repeat([0.0, 1.0], [1000, 5000])[:, None])
    assert outcome.rms < 1 and outcome.error[1000:].max() < 0.02
    assert outcome.controller.learned["learned.weights"][0, 0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("build", [build_rotational, build_published])
def test_it_takes_over_a_moving_loaded_wheel_without_a_bump(build):
    wheel = Wheel()
    wheel.state[0], wheel.state[2] = 20.0, 3.0
    reference = 20 + 3 * np.arange(2000)[:, None] / 1000
    load = np.full_like(reference, -600.0)
    outcome = follow(RIG, build(RIG), reference, plant=wheel, initial_u=[600.0], load=load)
    assert np.abs(outcome.log.u[:10] - 600).max() < 100
    assert np.abs(outcome.error).max() < (0.005 if build is build_rotational else 0.1)


@pytest.mark.parametrize(
    ("rig", "shape", "limit"),
    [
        (preset_rig("vanderpol"), (1.2, 2.0, 8), 0.5),
        (preset_rig("motor", scenarios.MOTOR), (3.0, 5.0, 10), 2.0),
        (scenarios.joints_from_model(), (0.5, 2.0, 8, (0.5, 1.4)), 1.0),
    ],
    ids=["van der Pol", "motor", "joints"],
)
def test_it_controls_other_plants(rig, shape, limit):
    assert follow(rig, build_rotational(rig), two_sines(rig, *shape)).rms < limit


def test_units_and_the_actuators_sign_change_nothing():
    micro = 1e6
    encoder = {"counts_per_turn": 2048, "units_per_turn": -2 * np.pi * micro}
    sensor = {"name": "angle", "encoder": encoder, "max_rate": 100 * micro}
    odd = preset_rig(
        "motor", scenarios.MOTOR | {"sensor": [sensor], "rotational.inertia": [-0.004 / micro]}
    )
    plain = preset_rig("motor", scenarios.MOTOR)
    reference = two_sines(plain, 3.0, 5.0, 1)
    expected = follow(plain, build_rotational(plain), reference).log
    controller = Controller(build_rotational(odd))
    controller.reset(-micro * expected.y[0], [0.0])
    windows = -micro * sliding_window_view(reference, 1 + controller.preview, axis=0)
    commands = [controller.step(-micro * y, r) for y, r in zip(expected.y, windows, strict=False)]
    np.testing.assert_allclose(commands[:-2], expected.u[2:], atol=1e-4)


@pytest.mark.parametrize("rate_hz", [100, 10_000])
def test_it_works_at_other_rates(rate_hz):
    rig = preset_rig("wheel", {"rate_hz": rate_hz, "delay_ticks": 1, "rotational.bandwidth": None})
    seconds = 20 if rate_hz < 1000 else 0.5
    assert wheel_run(rig, build_rotational(rig), "heavy", REFERENCES[2], seconds).rms < 1


def test_a_log_with_a_gap_and_uneven_rows_gives_the_inertia(heavy_run):
    time_s, y, u, _ = heavy_run.log
    kept = (np.random.default_rng(0).random(len(y)) > 0.1) & (np.abs(time_s - 7) > 0.5)
    mechanism = Mechanism(preset_rig("wheel", {"rotational.coordinate.1.points": 3}))
    nominal = nominal_model(mechanism, Log(time_s[kept], y[kept], u[kept]))
    assert nominal.central_inertia(mechanism) == pytest.approx(150.7, rel=0.05)


@pytest.mark.parametrize(("rows", "message"), [(20, "too short"), (3000, "does not show")])
def test_a_log_that_shows_no_motion_is_refused(rows, message):
    noise = np.random.default_rng(0).normal(size=(rows, 3))
    with pytest.raises(InputError, match=message):
        build_rotational(RIG, log=Log(np.arange(rows) / 1000, 1e-3 * noise[:, :2], noise[:, 2:]))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"rotational": None}, "rough `inertia`"),
        ({"rotational.model": "weel"}, "did you mean 'wheel'"),
        ({"rotational.parameters": {"inertial": 1}}, "do not fit 'wheel'"),
        ({"rotational.inertia": [1.0]}, "only one of"),
        ({"rotational.model": None, "rotational.inertia": [1.0, 2.0]}, "one for each axis"),
        ({"rotational.coordinate.1.sensor": "radios"}, "did you mean 'radius'"),
        ({"rotational.coordinate.1.points": 10**6}, r"needs 2,904,000,000 MB"),
        ({"rotational.bandwidth": 100.0}, "too high"),
        ({"rotational.preview_s": 1e6}, "ticks ahead"),
        ({"sensor.1.tracked": True}, "one actuator for each"),
    ],
)
def test_a_bad_rig_file_is_refused_with_the_mend(edit, message):
    with pytest.raises(InputError, match=message):
        build_rotational(preset_rig("wheel", edit))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("position[7]", "IndexError.*positions and the speeds of x"),
        ("[1, 2]", "returns 2 values"),
        ("float('nan')", "not finite at position"),
        ("position * acceleration", "zero or changes sign"),
    ],
)
def test_a_bad_model_function_is_refused(tmp_path, result, message):
    (tmp_path / "mine.py").write_text(f"def effort(position, speed, acceleration): return {result}")
    with pytest.raises(InputError, match=message):
        build_rotational(preset_rig("vanderpol", {"rotational.model": "mine.py:effort"}))
