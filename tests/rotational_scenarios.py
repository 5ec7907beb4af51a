"""The rigs, references and baselines on which the rotational controller is judged."""

import math
from typing import NamedTuple

import numpy as np

from looprig.demos.wheel import faded_sine
from looprig_models.graph import build_controller
from looprig_models.log import Log
from looprig_models.plants.vanderpol import VanDerPol
from looprig_models.plants.wheel import Wheel
from looprig_models.rotational import Axis, Grid, SoftModel
from looprig_models.rotational.published import filter_13, kinematic_block
from looprig_models.runtime import Controller
from looprig_models.simulation import SimulatedRig, simulate
from tests.rigs import preset_rig

REFERENCES = [(2.5, 2.0), (0.5, 6.0), (0.5, 1.0)]
WHEELS = {
    "nominal": {},
    "heavy": {"inertia": 150.0, "mass": 3.0},
    "friction": {"coulomb_friction": 50.0, "viscous_friction": 20.0},
}
FROM_A_GUESS = {"rotational.model": None, "rotational.inertia": [50.0]}
MOTOR = {
    "rate_hz": 1000,
    "delay_ticks": 2,
    "reference_model": None,
    "actuator.0.fallback": None,
    "sensor": [{"name": "angle", "encoder": {"counts_per_turn": 2048}, "max_rate": 100.0}],
    "plant.parameters": {"measures": "position", "friction_v": 0.3, "stiction_v": 0.4},
    "rotational.inertia": [0.004],
}
JOINTS = {
    **{f"sensor.{index}.tracked": index < 2 for index in range(4)},
    "rotational.inertia": [0.25, 0.05],
}


class Outcome(NamedTuple):
    error: np.ndarray
    """True, and with a column for each axis."""
    log: Log
    controller: Controller

    @property
    def rms(self):
        """Over the last half, in thousandths of the sensor's unit."""
        return 1e3 * math.sqrt(np.mean(self.error[len(self.error) // 2 :] ** 2))

    @property
    def noise(self):
        """The first actuator's RMS above 5 Hz, over the last half."""
        u = self.log.u[len(self.log.u) // 2 :, 0]
        window = np.hanning(len(u))
        spectrum = np.fft.rfft(u * window) * (np.fft.rfftfreq(len(u), self.log.time_s[1]) > 5)
        return math.sqrt(np.mean(np.fft.irfft(spectrum) ** 2) / np.mean(window**2))


def follow(rig, content, reference, *, plant=None, seed=0, initial_u=None, **options):
    """The reference's last second is only read ahead."""
    controller, ticks = Controller(content), len(reference) - rig.ticks(1.0)
    run = simulate(SimulatedRig(rig, plant, seed, initial_u), controller, reference, **options)
    error = (run.truth[:, rig.tracked_indices] - reference)[:ticks]
    log = Log(np.arange(ticks) * rig.period_s, run.y[:ticks], run.u[:ticks])
    return Outcome(error, log, controller)


def wheel_run(rig, content, wheel, reference, duration_s=60.0, **options):
    rows = faded_sine(rig, *reference, duration_s + 1)
    return follow(rig, content, rows, plant=Wheel(**WHEELS[wheel]), **options)


def rms_without_noise(measured_error):
    """In mrad. White noise drops out of the product of errors that are a few ticks apart."""
    products = [np.mean(measured_error[lag:] * measured_error[:-lag]) for lag in range(1, 11)]
    return 1e3 * math.sqrt(abs(np.mean(products)))


def two_sines(rig, amplitude, frequency, duration_s, centre=(0.0,)):
    """Two frequencies that share no period, and are different for each axis."""
    columns = [
        middle
        + faded_sine(rig, amplitude, frequency * 1.3**axis, duration_s + 1)
        + faded_sine(rig, amplitude / 4, frequency * 1.3**axis * math.e, duration_s + 1)
        for axis, middle in enumerate(centre)
    ]
    return np.hstack(columns)


def recovery_s(rig, content, *, told, seed=0, start_s=10.0):
    """How long after 5 s held to 500 N m the error is back within 10 mrad for good."""
    controller, bench = Controller(content), SimulatedRig(rig, seed=seed)
    reference = faded_sine(rig, *REFERENCES[0], start_s + 12)
    held = range(rig.ticks(start_s), rig.ticks(start_s + 5))
    controller.reset(bench.y, bench.applied)
    last_outside = held.stop
    for tick in range(len(reference) - controller.preview):
        if abs(bench.plant.outputs()[0] - reference[tick, 0]) > 0.01:
            last_outside = max(tick, last_outside)
        window = reference[tick : tick + 1 + controller.preview]
        [torque] = controller.step(bench.y, window, bench.applied if told else None).tolist()
        bench.step([min(max(torque, -500), 500) if tick in held else torque])
    return (last_outside - held.stop) * rig.period_s


def pid_with_feed_forward(rig, inertia, bandwidth=7.0, filter_rate=60.0):
    """The reference passes through the sensor's filter, and is fed forward by the delay."""
    delay, period_s, inertia = rig.delay_ticks, rig.period_s, np.array(inertia)
    curvature = np.zeros(delay + 4)
    curvature[max(delay - 1, 0) :][:4] = np.array([1, -1, -1, 1]) / (2 * period_s**2)

    def law(tick):
        error = filter_13(tick, "error", tick.r[0] - tick.tracked, 0.0, filter_rate, period_s)
        integral = tick.state("integral", seed=0 * inertia)
        tick.store("integral", integral + period_s * error[0])
        feedback = kinematic_block(integral, error[0], error[1], bandwidth)
        return inertia * (curvature @ tick.r + feedback)

    return build_controller(rig, law, preview=delay + 3)


def computed_torque(rig):
    """The paper's kinematic block and filter, with the nominal wheel's eq. 12."""
    wheel, period_s = Wheel(), rig.period_s

    def law(tick):
        filtered = filter_13(tick, "filtered", tick.y, 0.0, 500.0, period_s).reshape(-1)
        angle, radius, speed, radial_speed, _ = np.split(filtered, [1, 2, 3, 4])
        error = tick.r[0] - angle
        integral = tick.state("integral", seed=np.zeros(1))
        tick.store("integral", integral + period_s * error)
        speed_error = np.array([-1.5, 2, -0.5]) / period_s @ tick.r - speed
        desired = np.array([1, -2, 1]) / period_s**2 @ tick.r
        desired = desired + kinematic_block(integral, error, speed_error, 0.7)
        coupling = wheel.mass * radius * (2 * speed * radial_speed - 9.81 * np.sin(angle))
        return (wheel.inertia + wheel.mass * radius * radius) * desired + coupling

    return build_controller(rig, law, preview=2)


def arm_effort(position, speed, acceleration):
    """The two-link arm's torques, as a user would write them for `rotational.model`."""
    shoulder, elbow = position
    along, across = 0.064 * math.cos(elbow), 0.064 * math.sin(elbow)
    inertia = np.array([[0.319 + 2 * along, 0.075 + along], [0.075 + along, 0.075]])
    fore = 1.5696 * math.cos(shoulder + elbow)
    gravity = [5.5917 * math.cos(shoulder) + fore, fore]
    coriolis = [-across * speed[1] * (2 * speed[0] + speed[1]), across * speed[0] ** 2]
    return inertia @ acceleration + gravity + coriolis


def joints_from_model():
    spans = {"q0": [-1.0, 2.0], "q1": [0.0, 2.8]}
    grid = [
        {"sensor": name, "position": span, "speed": [-5.0, 5.0]} for name, span in spans.items()
    ]
    model = {"model": f"{__file__}:arm_effort", "coordinate": grid}
    return preset_rig("arm", JOINTS | {"rotational": model})


def free_oscillator(points=21):
    """The soft model of the van der Pol oscillator's free acceleration, and the true one."""

    def exact(state):
        return VanDerPol().derivative(state, [0.0])[1]

    grid = Grid([Axis(-3.0, 3.0, points), Axis(-8.0, 8.0, points)])
    model = SoftModel(grid, np.array([[exact(node)] for node in grid.nodes()]))
    return lambda state: model(np.array(state))[0], exact


def limit_cycle(acceleration, duration_s=15.0, step_s=0.002):
    """Its amplitude and its period."""
    position, speed, path = 0.5, 0.0, []
    for _ in range(round(duration_s / step_s)):
        speed += step_s * acceleration([position, speed])
        position += step_s * speed
        path.append(position)
    late = np.array(path[len(path) // 3 :])
    return late.max(), step_s * np.diff(np.flatnonzero(np.diff(np.sign(late)) > 0)).mean()
