"""Each graph against a plain reading of its equations, written without the product's maths."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.linalg import expm
from scipy.signal import place_poles

from looprig_models.plants.wheel import Wheel
from looprig_models.rotational import Axis, Grid, SoftModel, build_published, build_rotational
from looprig_models.rotational.features import Features
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.rotations import augment, refresh, rotate
from looprig_models.rotational.scales import Scales
from looprig_models.runtime import Controller
from looprig_models.simulation import simulate
from tests.rigs import preset_rig
from tests.rotational_scenarios import free_oscillator, limit_cycle

DT, R = 0.001, 1e6
LOW, HIGH = np.array([-np.pi, 0, -10, -6, -30]), np.array([np.pi, 2, 10, 6, 30])


def eq_12(angle, radius, speed, radial_speed, acceleration):
    coupling = 1.5 * radius * (2 * speed * radial_speed - 9.81 * np.sin(angle))
    return (100 + 1.5 * radius**2) * acceleration + coupling


def augmented(values):
    return np.append(values, np.sqrt(R**2 - np.sum(np.square(values))))


def eq_7(start, end, share=1.0):
    first = start / np.linalg.norm(start)
    across = (end - start) - (end - start) @ first * first
    if not across.any():
        return np.eye(len(start))
    second = across / np.linalg.norm(across)
    generator = np.outer(second, first) - np.outer(first, second)
    angle = share * np.arctan2(np.linalg.norm(across), end @ first)
    return (
        np.eye(len(start)) + np.sin(angle) * generator + (1 - np.cos(angle)) * generator @ generator
    )


def eq_13(state, value, rate):
    jerk = rate**3 * (value - state[0]) - 3 * rate**2 * state[1] - 3 * rate * state[2]
    return state + DT * np.array([state[1], state[2], jerk])


def cubic(ticks):
    """A reference that the fitted path follows exactly: its position, speed and acceleration."""
    t = np.asarray(ticks) * DT
    return np.array([t**2 - 0.4 * t**3, 2 * t - 1.2 * t**2, 2 - 2.4 * t])


def recorded(rig, content, ticks, plant_load=0.0):
    """The sensors, and the actuator from each tick on."""
    reference = cubic(np.arange(ticks + 300))[0][:, None]
    controller = Controller(content)
    run = simulate(rig, controller, reference, seed=3, load=np.full_like(reference, plant_load))
    return run.y, run.u[:, 0]


def test_the_wheels_effort_is_eq_12():
    assert Wheel().effort([1.0, 0.6], [3.0, -0.5], [7.0]) == pytest.approx(
        eq_12(1, 0.6, 3, -0.5, 7)
    )


def test_two_reflections_are_the_rotation_of_eq_7():
    start, end, vector = np.random.default_rng(1).normal(size=(3, 4))
    start, end = start / np.linalg.norm(start), end / np.linalg.norm(end)
    np.testing.assert_allclose(rotate(vector, start, end), eq_7(start, end) @ vector)
    np.testing.assert_allclose(rotate(vector, start, start), vector)
    generator = np.outer(end, start) - np.outer(start, end)
    angle = np.arccos(start @ end)
    np.testing.assert_allclose(
        eq_7(start, end), expm(angle / np.sin(angle) * generator), atol=1e-12
    )


def test_eq_9_gives_a_unit_vector_and_crosses_a_change_of_sign():
    blended = refresh(augment(np.array([6e5, 0])), augment(np.array([-2e5, 7e5])), 0.9)
    assert np.linalg.norm(blended) == pytest.approx(1)
    model = SoftModel(Grid([Axis(-1, 1, 3), Axis(-1, 1, 3)]), np.full((9, 1), 200.0))
    row, taught = model.taught(np.array([0.0, 1.0]), np.array([-10.0]))
    assert (row, taught[0]) == (5, pytest.approx(0.9 * 200 - 0.1 * 10))


def test_the_soft_model_of_free_motion_has_the_oscillators_limit_cycle():
    soft, exact = (limit_cycle(each, step_s=0.005) for each in free_oscillator())
    assert exact == pytest.approx((2.0, 3.33), rel=0.01)
    assert soft == pytest.approx(exact, rel=0.05)


def test_interpolation_is_multilinear_wraps_turns_and_holds_the_edge():
    grid = Grid([Axis(-1, 1, 5, periodic=True), Axis(0, 3, 4)])
    values = np.random.default_rng(2).normal(size=grid.shape)
    expected = RegularGridInterpolator([np.linspace(-1, 1, 5), np.arange(4)], values)
    rows, weights = grid.corners(grid.share(np.array([[0.3, 1.7], [-5.7, 9], [2.3, -1]]))[:, None])
    found = (values.ravel()[rows] * weights).sum(axis=1)
    np.testing.assert_allclose(found, expected([[0.3, 1.7], [0.3, 3], [0.3, 0]]))


@pytest.mark.parametrize(("adaptive", "learning"), [(True, False), (False, False), (True, True)])
def test_the_published_graph_is_figure_1(adaptive, learning):
    rig = preset_rig("wheel")
    y, u = recorded(rig, build_published(rig, adaptive=adaptive, learning=learning), 1000)

    def competent(point):
        centre = LOW + np.rint((point - LOW) / (HIGH - LOW) * 10) * (HIGH - LOW) / 10
        return centre, augmented([taught.get(tuple(centre), eq_12(*centre)), 0, 0, 0, 0])

    fast = slow = np.array([y[0], [0, 0], [0, 0]])
    integral, deformed, smoothed, slow_torque, taught = 0.0, 0.0, 0.0, np.zeros(3), {}
    for tick in range(1000):
        position, speed, acceleration = cubic(tick)
        fast = eq_13(fast, y[tick], 500)
        error = position - fast[0, 0]
        desired = acceleration + 0.7**3 * integral + 3 * 0.49 * error + 2.1 * (speed - fast[1, 0])
        integral += DT * error
        turned = eq_7(augmented(fast[2, 0]), augmented(desired), 0.02) @ augmented(deformed)
        deformed = np.clip(turned[0], -300, 300) if adaptive else desired
        point = np.clip(np.append(fast[:2], deformed), LOW, HIGH)
        centre, stored = competent(point)
        effort = (eq_7(augmented(centre), stored) @ augmented(point))[0]
        smoothed += 10 * DT * (effort - smoothed)
        assert u[tick + 2] == pytest.approx(smoothed, abs=1e-3), tick
        if learning:
            slow, slow_torque = (
                eq_13(slow, y[tick], 20),
                eq_13(slow_torque, u[max(tick - 1, 0)], 20),
            )
            point = np.append(slow[:2], slow[2, 0])
            centre, stored = competent(point)
            sample = augmented([slow_torque[0], 0, 0, 0, 0])
            introduced = eq_7(augmented(point), sample) @ augmented(centre)
            overlap = stored @ introduced / R**2
            beta = -0.9 * overlap + np.sqrt(0.81 * overlap**2 + 0.19)
            taught[tuple(centre)] = (0.9 * stored + beta * introduced)[0]


class PlainObserver:
    """Position, speed and deformation, with the acceleration as asked less the deformation."""

    COAST = np.array([[1, DT, -(DT**2) / 2], [0, 1, -DT], [0, 0, 1]])
    PUSH = np.array([[DT**2 / 2], [DT], [0]])

    def __init__(self, rates, position):
        # The placement wants distinct poles, and the gain is smooth in them.
        poles = np.exp(-DT * np.array(rates) * [0.9999, 1, 1.0001])
        self.gain = place_poles(self.COAST.T, self.COAST[:1].T, poles).gain_matrix.T
        self.x = np.outer([1, 0, 0], position)

    def correct(self, measured):
        surprise = self.x[0] - measured
        self.x = self.x - self.gain * surprise
        return surprise

    def after(self, *accelerations):
        x = self.x
        for acceleration in accelerations:
            x = self.COAST @ x + self.PUSH * acceleration
        return x


def low_pass(value, target, rate):
    return target + np.exp(-rate * DT) * (value - target)


def test_the_default_graph_is_its_equations():
    """A load calls on the firm gains and on forgetting. Nothing saturates."""
    rig = preset_rig("wheel", {"plant.parameters": {"inertia": 130.0, "viscous_friction": 30.0}})
    y, u = recorded(rig, build_rotational(rig), 1500, plant_load=150.0)
    axes = [np.linspace(low, high, 11) for low, high in zip(LOW[:4], HIGH[:4], strict=True)]
    nodes = np.meshgrid(*axes, indexing="ij")
    bias = RegularGridInterpolator(axes, eq_12(*nodes, 0))
    inertia = RegularGridInterpolator(axes, eq_12(*nodes, 1) - eq_12(*nodes, 0))
    reach, pace, rounding = 3000 / 101.5, 4 * DT, (2 * np.pi / 16384) ** 2 / 12
    mechanism = Mechanism(rig)
    stroke, library = reach / 16, Features(mechanism, Scales(mechanism, np.array([[101.5]])))

    quiet, firm = PlainObserver([4, 40, 40], y[0, :1]), PlainObserver([12, 100, 100], y[0, :1])
    radius, tracking = PlainObserver([60] * 3, y[0, 1:]), PlainObserver([3.2] * 3, y[0, :1])
    weights = nominal = library.nominal[:, 0]
    covariance = np.eye(len(weights))
    band_pass = PlainObserver([3.2] * 3, np.zeros(len(weights) + 1))
    asked, planned = [2.0] * 3, [2.0] * 3
    correction = kick = reseed = error = upset = lost = changed = 0.0
    noise, misfit_level = (0.005 * stroke) ** 2, (0.01 * stroke) ** 2
    error_square = surprise_square = misfit = misfit_square = 0.0
    for tick in range(1499):
        before, path, later = cubic(tick + 2), cubic(tick + 3), cubic(tick + 4)
        acceleration = (later[1] - path[1]) / DT
        asked = [each + kick for each in asked]
        for observer in (quiet, firm):
            observer.x += [[-reseed], [0], [kick]]
        reseed = 0.2 * np.exp(-120 * DT * tick) * quiet.correct(y[tick, 0])[0]
        surprise = firm.correct(y[tick, 0])[0]
        radius.correct(y[tick, 1])
        state = np.column_stack([quiet.after(*asked), radius.after(0, 0, 0)])[:2].ravel()

        ahead = [observer.after(*asked[:2])[:, 0] for observer in (quiet, firm)]
        gentle, hard = (
            rate**2 * (before[0] - x[0]) + 2 * rate * (before[1] - x[1]) + x[2]
            for rate, x in zip((4, 12), ahead, strict=True)
        )
        excess = error / (pace * (noise + rounding))
        wanted = gentle + np.clip((excess - 50) / 150, 0, 1) * (hard - gentle)
        correction = low_pass(correction + kick, wanted, 80)
        asked.append(acceleration + correction)

        middle = np.append((path + later)[:2] / 2, [acceleration, -2.4])
        features = library.values(**library.arguments(middle))
        heaviness = np.clip(weights[0], 0.4, 2)
        deformed = reach * features @ weights + heaviness * correction
        effort = bias(state)[0] + inertia(state)[0] * deformed
        assert u[tick + 3] == pytest.approx(effort if tick else 0, abs=0.1), tick
        kick = 0 if tick else -effort / inertia(state)[0]

        if not tick:
            deformed += kick
            band_pass.x[2] = np.append(0 * features, kick)
            fed = [band_pass.x[2].copy()] * 3
        filtered = band_pass.correct(0)
        seen, target = filtered[:-1], filtered[-1] + heaviness * tracking.correct(y[tick, 0])[0]
        variance = (noise + rounding + 0.5 / pace * (error + misfit_level)) / reach**2
        misfit_level = low_pass(misfit_level, misfit_square, 2.8)
        misfit_square, misfit = (reach * misfit) ** 2, target / reach - seen @ weights
        gain = covariance @ seen / (variance + seen @ covariance @ seen)
        weights = weights + gain * misfit - 0.2 * pace * changed * covariance @ (weights - nominal)
        growth = 0.2 * pace * changed * (covariance - covariance @ covariance)
        covariance = covariance + growth - np.outer(gain, seen @ covariance)
        changed, lost = (
            (1 - lost) * np.clip((excess - 60) / 940, 0, 1),
            upset / (0.15 * stroke) ** 2,
        )

        error, upset = low_pass(error, error_square, 6), low_pass(upset, error_square, 1)
        noise = low_pass(noise, surprise_square, 4)
        error_square, surprise_square = (before[0] - ahead[0][0]) ** 2, surprise**2
        planned, fed = [*planned, acceleration], [*fed, np.append(features, deformed)]
        quiet.x, firm.x, radius.x = quiet.after(asked[0]), firm.after(asked[0]), radius.after(0)
        tracking.x, band_pass.x = tracking.after(planned.pop(0)), band_pass.after(fed.pop(0))
        asked.pop(0)
    assert np.abs(weights - nominal).max() > 0.02
