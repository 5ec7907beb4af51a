"""Each graph against a plain reading of its equations, fed the same sensors."""

import numpy as np
import pytest
from numpy import cos, sin

from looprig_models.adaptive.jacobians import form_of
from looprig_models.adaptive.neurons import Neurons
from looprig_models.adaptive.resolved import solve
from looprig_models.simulation.camera import Camera
from tests.reaching import TRACK_JOINTS, TRUE_MODEL, Reaching

DT = 0.001


def rates(neurons, q):
    current = 1 + q @ neurons.encoders + neurons.excess
    firing = current > 1
    hertz = np.zeros(len(current))
    hertz[firing] = 1 / (0.002 - 0.02 * np.log(1 - 1 / current[firing]))
    return hertz


def compare(reaching, target, plain, seconds, tolerance):
    """`plain` is a generator that is sent (q, x, applied) and yields its command."""
    run = reaching.hold(target, seconds)
    applied = np.vstack([[0, 0], run.u])
    next(plain)
    commands = [plain.send((y[:2], y[2:], u)) for y, u in zip(run.y, applied, strict=False)]
    assert np.ptp(run.u[:, 0]) > 1
    np.testing.assert_allclose(run.u[2:], commands[:-2], atol=tolerance)


def the_text(goal, feedback, dynamics, jacobian, neurons):
    q, x, applied = yield
    target = x if jacobian else q
    speed, last_q, integral, offset = np.zeros(2), q, np.zeros(2), None
    theta_d = np.zeros({"outer": (2, 2), "neurons": (200, 2)}.get(dynamics, 2))
    theta_k = np.full(4, 0.4 if jacobian == "known" else 0.25)
    while True:
        speed = speed + ((q - last_q) / DT - speed) / 3
        target = target + (goal - target) * DT / (0.1 + DT)
        z0 = np.array([[-sin(q[0]), -sin(sum(q)), 0, 0], [0, 0, cos(q[0]), cos(sum(q))]])
        z1 = z0 * [0, 1, 0, 1]
        j = np.column_stack([z0 @ theta_k, z1 @ theta_k])
        s = 300 * j.T @ (target - x) if jacobian else 25 * (target - q)
        s = s - (feedback != "p") * 4 * speed
        y_d = np.array([cos(q[0]), cos(sum(q))])
        elbow = 9.81 * 0.8 * 0.2 * y_d[1]
        if dynamics == "gravity":
            tau_d = np.array([9.81 * (1.25 * 0.2 + 0.8 * 0.4) * y_d[0] + elbow, elbow])
        elif dynamics == "diagonal":
            tau_d, theta_d = np.diag(y_d) @ theta_d, theta_d + 2 * DT * np.diag(y_d).T @ s
        elif dynamics == "outer":
            tau_d, theta_d = y_d @ theta_d, theta_d + 2 * DT * np.outer(y_d, s)
        elif dynamics == "neurons":
            a = rates(neurons, q)
            tau_d, theta_d = a @ theta_d, theta_d + 2 * DT * np.outer(a, s) / (a @ a)
        else:
            tau_d = 0
        offset = applied - s - tau_d if offset is None else offset
        tau = s + tau_d + 35 * integral + offset
        if feedback == "pid":
            integral = integral + DT * (target - q)
        else:
            offset = offset * 0.1 / (0.1 + DT)
        if jacobian == "lengths":
            y_k = z0 * (q - last_q)[0] + z1 * (q - last_q)[1]
            theta_k = theta_k + 0.3 * y_k.T @ (goal - x)
        last_q = q
        q, x, applied = yield tau


@pytest.mark.parametrize(
    ("feedback", "dynamics", "jacobian"),
    [
        ("p", "none", None),
        ("pd", "none", None),
        ("pid", "none", None),
        ("pd", "gravity", None),
        ("pd", "diagonal", None),
        ("pd", "outer", None),
        ("pd", "neurons", None),
        ("pd", "neurons", "known"),
        ("pd", "neurons", "lengths"),
    ],
)
def test_the_steps_of_the_text(feedback, dynamics, jacobian):
    choices = {"feedback": feedback, "dynamics": dynamics, "jacobian": jacobian or "lengths"}
    edit = None if jacobian else TRACK_JOINTS
    reaching = Reaching(edit=edit, paper=True, **choices, **TRUE_MODEL)
    goal = np.array([0.35, 0.45] if jacobian else [0.9, 1.1])
    plain = the_text(goal, feedback, dynamics, jacobian, Neurons.draw(reaching.design))
    compare(reaching, goal, plain, 0.4, 1e-4 if dynamics == "neurons" else 1e-9)


class PlainKinematics:
    """Two-stage least squares on x' = Y_k theta_k and the delay, at 250 Hz."""

    def __init__(self, form, q, x):
        self.form, self.history, self.seen, self.x = form, [q] * 65, q, x
        count = len(form.angles)
        self.theta, self.coupling = np.zeros((2, 2, count))
        self.p, self.variance = np.eye(count), 0.05**2
        self.delay = self.proven = self.caution = 0.0
        self.regressor, self.movement, self.turn = np.zeros(count), np.zeros(2), np.zeros(2)

    def z(self, q):
        return cos(self.form.angles @ q + self.form.phases[0])[:, None] * self.form.rates

    def ago(self, seconds):
        ages = np.arange(len(self.history)) * 0.004
        return np.array([np.interp(seconds, ages, joint) for joint in np.transpose(self.history)])

    def step(self, q, x):
        self.history = [q, *self.history[:-1]]
        moved, then = x - self.x, self.ago(self.delay)
        seen = then if moved.any() else self.seen
        turned, z = seen - self.seen, self.z((seen + self.seen) / 2)
        self.seen, self.x = seen, x
        j = self.theta @ self.z(q)
        result = x + j @ (q - seen), j, np.diag(self.z(q).T @ self.p @ self.z(q)), self.caution

        smooth, leak = moved @ moved < 0.04**2 + 9 * turned @ turned, 0.1 / 0.104
        h = self.regressor = smooth * (leak * self.regressor + z @ turned)
        self.movement = smooth * (leak * self.movement + moved)
        self.turn = smooth * (leak * self.turn + turned)
        moving, predicted = np.linalg.norm(self.turn) > 0.01, self.theta @ h
        miss = self.movement - predicted
        scale = predicted @ predicted + self.movement @ self.movement
        surprised = moving and miss @ miss > (scale + 0.01**2) / 4
        if moving and moved.any():
            expected = 0.003**2 + miss @ miss + h @ self.p @ h
            gain = self.p @ h / expected
            speed = (then - self.ago(self.delay + 0.004)) / 0.004
            slope = predicted / 0.1 - self.theta @ z @ speed - self.coupling @ h
            self.p = self.p - np.outer(gain, h @ self.p)
            self.coupling = self.coupling + np.outer(slope, gain)
            self.variance = 1 / (1 / self.variance + slope @ slope / expected)
            delay = np.clip(self.delay + self.variance * slope @ miss / expected, 0, 0.25)
            self.theta = self.theta + np.outer(miss, gain) - self.coupling * (delay - self.delay)
            self.delay = delay
        forgetting = 0.004 * (0.001 * moving + 3 * surprised)
        self.p = self.p + forgetting * (np.eye(len(h)) - self.p)
        forgetting = 0.004 * (0.001 * moving + 3 * surprised * (self.proven < 0.3))
        self.variance += forgetting * (0.05**2 - self.variance)
        self.delay -= forgetting * self.delay / 2
        good = moving and miss @ miss < 0.002 * scale
        self.proven += 0.004 * (good * (1 - self.proven) / 0.5 - surprised * self.proven / 5)
        self.caution += (surprised - self.caution) * 0.004 / 0.504
        return result


def ours(goal, form, neurons):
    q, x, applied = yield
    kinematics, last_q, planned_q, last_applied = PlainKinematics(form, q, x), q, q, applied
    speed, planned, integral = np.zeros(2), np.zeros(2), None
    inertia, decoders = np.zeros((2, 2)), np.zeros((200, 2))
    angles, torques = np.array([q] * 4), np.array([applied] * 4, float)
    command = applied
    for plan in range(10_000):
        hand, j, doubt, caution = kinematics.step(q, x)
        error = goal - hand
        damped = j @ j.T + (0.001 + error @ error / 2) * np.eye(2)
        wanted = j.T @ np.linalg.solve(damped, 8 / (1 + 8 * caution) * error)
        need = min(error @ error / 0.05**2, 1) * np.minimum(doubt / 0.05, 1)
        wanted += need * sin(2 * np.pi * np.array([1.2, 1.8]) * 0.004 * plan)
        acceleration = np.clip((wanted - planned) / 0.016, -44.8, 44.8)

        k, a = np.diag([6, 2]) + 24 * inertia, rates(neurons, q)
        forward = inertia @ acceleration + a @ decoders
        integral = applied - forward if integral is None else integral
        forward = forward + integral
        s = k @ (planned - (q - planned_q) / 0.004)
        integral = integral + 8 * 0.004 * s * (abs(forward + s) <= 30)
        taken_over = 2 * 0.004 * integral * (plan > 0)
        decoders, integral = decoders + np.outer(a, taken_over) / (a @ a), integral - taken_over

        angles[0], torques[0], planned_q, last_applied = q, last_applied, q, applied
        for chain in (angles, torques):
            for stage in (1, 2, 3):
                chain[stage] += (chain[stage - 1] - chain[stage]) / 6
        band = (angles[0] - 3 * angles[1] + 3 * angles[2] - angles[3]) / 0.02**2
        if np.linalg.norm(band) > 2 and np.linalg.norm(angles[1] - angles[3]) > 0.2 * 0.04:
            miss = torques[2] - torques[3] - inertia @ band
            inertia = inertia + 15 * 0.004 * np.outer(miss, band) / (band @ band)

        for _ in range(4):
            q, x, applied = yield command
            speed, last_q = speed + ((q - last_q) / DT - speed) / 3, q
            planned = planned + DT * acceleration
            command = np.clip(forward + k @ (planned - speed), -30, 30)


@pytest.mark.parametrize(
    ("jacobian", "camera"), [("random", None), ("random", Camera(30, 0.04)), ("decoded", None)]
)
def test_our_law(jacobian, camera):
    reaching, goal = Reaching(camera=camera, jacobian=jacobian), np.array([0.6, 0.1])
    plain = ours(goal, form_of(reaching.design), Neurons.draw(reaching.design))
    compare(reaching, goal, plain, 1.0, 1e-4)


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_the_solver(size):
    random = np.random.default_rng(size)
    root, vector = random.normal(size=(size, size + 1)), random.normal(size=size)
    matrix = root @ root.T + 0.001 * np.eye(size)
    np.testing.assert_allclose(solve(matrix, vector), np.linalg.solve(matrix, vector), rtol=1e-8)
