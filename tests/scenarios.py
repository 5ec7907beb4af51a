"""Rigs to learn: how each one's log is recorded, and how a controller is scored on it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, expm
from scipy.signal import tf2ss

from looprig_models.log import Log
from looprig_models.pid import build_pid
from looprig_models.plants import Plant, load_plant
from looprig_models.reference_model import from_rig, respond
from looprig_models.runtime import Controller
from looprig_models.simulation import SimulatedRig, simulate
from looprig_protocol.rig import parse_rig
from tests.rigs import preset_rig


def random_steps(generator, ticks, amplitudes, held):
    columns = []
    for amplitude in amplitudes:
        levels = generator.uniform(-amplitude, amplitude, ticks // held[0] + 1)
        columns.append(levels.repeat(generator.integers(*held, len(levels), endpoint=True))[:ticks])
    return np.column_stack(columns)


@dataclass
class Scenario:
    preset: str
    trim: list
    steps: list
    held: tuple
    """The fewest and most ticks between steps."""
    ticks: int
    """Of the log."""
    edit: dict = field(default_factory=dict)
    settle_s: float = 0
    exploration: float = 0.15
    """As a share of each actuator's span."""
    exploration_held: tuple = (1, 10)
    logged_held: tuple | None = None

    @cached_property
    def rig(self):
        return preset_rig(self.preset, self.edit)

    def plant(self):
        return load_plant(self.rig)

    def start(self, seed):
        """The rig at rest at its trim, and its tracked sensors there."""
        plant = self.plant()
        if self.settle_s:
            plant.advance(self.trim, self.settle_s)
        rest = np.array(plant.outputs())[self.rig.tracked_indices]
        return SimulatedRig(self.rig, plant, seed, self.trim), rest

    @property
    def spans(self):
        return np.array([actuator.span for actuator in self.rig.actuators])

    def log(self, seed, ticks=None):
        """Under the fallback's gains with exploration, or in open loop if there are none."""
        generator, ticks = np.random.default_rng(seed), ticks or self.ticks
        bench, rest = self.start(seed)
        pushes = random_steps(
            generator, ticks, self.exploration * self.spans, self.exploration_held
        )
        if any(actuator.fallback for actuator in self.rig.actuators):
            held = self.logged_held or self.held
            reference = rest + random_steps(generator, ticks, 1.1 * np.array(self.steps), held)
            run = simulate(bench, Controller(build_pid(self.rig)), reference, excitation=pushes)
            y, u = run.y, run.u
        else:
            y, u = [], []
            for command in (self.trim + pushes).tolist():
                y.append(bench.y)
                bench.step(command)
                u.append(bench.applied)
        return Log(np.arange(ticks) * self.rig.period_s, np.array(y), np.array(u))

    def score(self, content, *, loaded=False, seeds=range(100, 105), ticks=None):
        """V, the mean of |y - y_ORM|^2, and the busiest actuator's activity."""
        controller, errors, moves = Controller(content), [], []
        model = from_rig(self.rig) or controller.description.reference_model
        ticks = ticks or max(2000, 8 * self.held[1])
        for seed in seeds:
            generator = np.random.default_rng(seed)
            bench, rest = self.start(seed)
            reference = rest + random_steps(generator, ticks, self.steps, self.held)
            load = random_steps(generator, ticks, 0.05 * self.spans, self.held) if loaded else None
            run = simulate(bench, controller, reference, load=load)
            error = run.y[:, self.rig.tracked_indices] - respond(model, reference, rest)
            errors.append(np.mean(np.sum(error**2, axis=1)))
            moves.append(np.mean((np.diff(run.u, axis=0) / self.spans) ** 2, axis=0))
        return np.mean(errors), np.sqrt(np.mean(moves, axis=0)).max()


def motor_with(**parameters):
    return Scenario("motor", [0], [60], (30, 60), 3000, {"plant.parameters": parameters})


POSITION = {
    "rate_hz": 1000,
    "delay_ticks": 2,
    "plant.parameters": {"measures": "position"},
    "sensor.0.encoder": {"counts_per_turn": 2048},
    "actuator.0.fallback": {"sensor": "speed", "kp": 4.0, "ki": 8.0, "kd": 0.15},
    "reference_model.time_constant_s": [[0.033, 0.033]],
}
PUBLISHED = {
    "rc": Scenario("rc", [0, 0], [2, 2], (50, 100), 15_000, {}, 0, 0.15, (1, 3), (20, 60)),
    "tclab": Scenario("tclab", [50, 50], [10, 5], (100, 200), 2400, settle_s=1500),
    "tanks": Scenario("tanks", [3, 3], [1, 1], (50, 100), 2400, settle_s=1500),
    "tanks-nmp": Scenario("tanks-nmp", [3.15, 3.15], [0.5, 0.5], (150, 300), 2880, settle_s=1500),
    "motor speed": motor_with(),
    "motor position": Scenario("motor", [0], [1], (300, 600), 15_000, POSITION),
}
TCLAB_FROM_REAL_LOG = Scenario("tclab", [35, 35], [6, 3], (100, 200), 0, settle_s=1500)
NONLINEAR = {
    "motor, dead zone": motor_with(dead_zone_v=1.5),
    "motor, friction": motor_with(friction_v=0.8, stiction_v=1.0),
    "motor, saturation": motor_with(saturation_v=4.0),
    "gearmotor": Scenario("gearmotor", [0], [1], (100, 200), 4000),
}


class TransferMatrix(Plant):
    """Entries are (numerator, denominator, dead time in ticks) in s, with a tick of 1 s."""

    def __init__(self, entries, trim, offset, curve):
        parts = [
            (row, column, tf2ss(*entry[:2]), entry[2])
            for row, line in enumerate(entries)
            for column, entry in enumerate(line)
        ]
        a, b, c = (block_diag(*(part[2][index] for part in parts)) for index in range(3))
        self.step = expm(np.pad(np.hstack([a, b]), ((0, len(parts)), (0, 0))))[: len(a)]
        self.c = np.eye(len(entries))[:, [part[0] for part in parts]] @ c
        self.taps = [part[3] for part in parts], [part[1] for part in parts]
        self.past = np.zeros((1 + max(self.taps[0]), len(trim)))
        self.x, self.trim, self.offset, self.curve = np.zeros(len(a)), trim, offset, curve

    def advance(self, u, duration_s):
        self.past = np.vstack([self.curve(np.subtract(u, self.trim)), self.past[:-1]])
        self.x = self.step @ np.append(self.x, self.past[self.taps])

    def outputs(self):
        return (self.c @ self.x + self.offset).tolist()


class Textbook(Scenario):
    """A transfer matrix behind a bare rig file, with actuators from 0 to 10 that rest at 4."""

    def __init__(
        self, entries, lag, steps, *, noise=0.01, delay=1, gains=None, curve=np.positive,
        ticks=4000, untracked=0, exploration=0.25,
    ):  # fmt: skip
        scale = int(np.sum(lag or 20))
        trim = [4.0] * len(entries[0])
        super().__init__("", trim, steps, (5 * scale, 10 * scale), ticks, exploration=exploration)
        self.exploration_held = (1, 10) if gains else (1, 4 * scale)
        self.entries, self.curve = entries, curve
        text = f'name = "textbook"\nrate_hz = 1\ndelay_ticks = {delay}\n'
        for index in range(len(trim)):
            text += f'[[actuator]]\nname = "u{index}"\nrange = [0, 10]\n'
            text += f'fallback = {{ sensor = "y{index}", {gains} }}\n' if gains else ""
        for index in range(len(entries)):
            text += f'[[sensor]]\nname = "y{index}"\nrange = [-500, 1500]\n'
            text += "tracked = false\n" if index >= len(entries) - untracked else ""
        text += f"[reference_model]\ntime_constant_s = {[lag] * len(steps)}\n" if lag else ""
        self.text = text
        text += f'[plant]\nmodel = "rc"\nnoise = {[noise] * len(entries)}\n'
        # A fine encoder spares the simulated sensors a converter's rounding and range.
        encoded = "[[sensor]]\nencoder = { counts_per_turn = 1e6 }\n"
        self.rig = parse_rig(text.replace("[[sensor]]\n", encoded))

    def plant(self):
        return TransferMatrix(self.entries, self.trim, 25.0, self.curve)


def lag(gain, *time_constants, dead_time=0):
    return [gain], np.poly(-1 / np.array(time_constants)) * np.prod(time_constants), dead_time


def dead_zone(u):
    return u - np.clip(u, -0.7, 0.7)


TEXTBOOK = {
    "dead time": Textbook([[lag(2, 30, dead_time=14)]], 25, [2]),
    "long dead time": Textbook([[lag(2, 60, 15, dead_time=60)]], None, [2], ticks=8000),
    "no noise": Textbook([[lag(2, 30, 5)]], 15, [2], noise=0),
    "much noise": Textbook([[lag(-2, 30, 5)]], 20, [2], noise=0.3),
    "high order": Textbook([[lag(2, 6, 6, 6, 6, 6)]], [15, 15], [2]),
    "integrator": Textbook([[([0.1], [8, 1, 0], 0)]], [10, 10], [3], delay=3),
    "double integrator": Textbook(
        [[([0.01], [1, 0, 0], 0)]], [12, 12], [2], gains="kp = 0.5, ki = 0.005, kd = 12"
    ),
    "unstable": Textbook([[([2], [30, -1], 0)]], 15, [1.5], gains="kp = 2, ki = 0.04"),
    "resonance": Textbook([[([0.18], [1, 0.012, 0.09], 0)]], [8, 8], [2], exploration=0.1),
    "inverse response": Textbook([[([-20, 2], [400, 50, 1], 0)]], None, [2]),
    "dead zone": Textbook([[lag(3, 20, 4)]], 12, [3], curve=dead_zone),
    "valve": Textbook([[lag(2, 20, dead_time=3)]], 15, [2], curve=lambda u: u + u**2 / 10),
    "Wood-Berry": Textbook(
        [
            [lag(12.8, 16.7, dead_time=1), lag(-18.9, 21, dead_time=3)],
            [lag(6.6, 10.9, dead_time=7), lag(-19.4, 14.4, dead_time=3)],
        ],
        15, [4, 4], noise=0.05, delay=0, exploration=0.05,
    ),
    "spare actuator": Textbook([[lag(2, 40), lag(-1, 8, dead_time=2)]], 15, [3]),
    "extra sensor": Textbook([[lag(2, 30, 10)], [lag(1, 10)]], [12, 12], [2], untracked=1),
    "angle and speed": Textbook(
        [[([0.1], [8, 1, 0], 0)], [lag(0.1, 8)]], [10, 10], [3], untracked=1,
        gains="kp = 0.5, ki = 0.003"
    ),
    "three by three": Textbook(
        [
            [lag(2, 20), lag(0.6, 30, 5), lag(0.3, 40)],
            [lag(0.5, 25, dead_time=2), lag(-1.5, 12, 3), lag(0.4, 30)],
            [lag(0.2, 50), lag(0.7, 18), lag(2.5, 35)],
        ],
        20, [1.5, 1.5, 1.5],
    ),
    "slow": Textbook([[lag(2, 600, 100)]], [200, 200], [2], ticks=20_000),
}  # fmt: skip
