"""Imported controllers, the Gymnasium environment and the live views, each beside a baseline."""

import statistics
import time
from pathlib import Path

import control
import numpy as np

from looprig import Controller
from looprig.gym import RigEnv
from looprig.simulator.stack import Stack
from looprig_models.importing import import_policy, import_system
from looprig_models.runtime.session import open_session
from looprig_models.simulation import SimulatedRig
from tests.background import running
from tests.bench.bench_daemon import cpu_s
from tests.bench.loop.viewer import draw, page_of
from tests.bench.scoring import figure, heading, private_folders
from tests.rigs import preset_rig, write_preset
from tests.unit.test_import_policy import network

WATCHED_FRAMES = 90


def step_times_us(*steps):
    """Interleaved, in CPU time."""
    rounds = []
    for _ in range(15):
        rounds.append([])
        for step in steps:
            start = time.thread_time()
            for _ in range(200):
                step()
            rounds[-1].append((time.thread_time() - start) / 200 * 1e6)
    return np.median(rounds, axis=0)


def tick_of(content):
    """As the daemon's loop steps it."""
    controller = Controller(content)
    return lambda: controller.commit(controller.compute([0.3, 0.5], [0.0]))


def policy(rig, width):
    random = np.random.default_rng(width)
    shapes = {"w": (4, width), "v": (width, width), "h": (width, 1)}
    weights = {name: random.normal(0, 0.1, each).astype("f") for name, each in shapes.items()}
    body = "a = MatMul(obs, w) b = Tanh(a) c = MatMul(b, v) d = Tanh(c) out = MatMul(d, h)"
    content = network("(float[1,4] obs) => (float[1,1] out)", body, **weights).SerializeToString()
    terms = "cos(angle), sin(angle), rate(angle) / 8, error(angle)"
    ours = tick_of(import_policy(rig, content, observe=terms, actions="normalised"))
    session, zeros = open_session(content), {"obs": np.zeros((1, 4), "f")}

    def script(y=0.3, before=0.3, target=0.0):
        seen = np.array([[np.cos(y), np.sin(y), (y - before) * 1000 / 8, target - y]], "f")
        return (3000 * np.clip(session.run(None, {"obs": seen})[0][0], -1, 1)).tolist()

    times = step_times_us(ours, script, lambda: session.run(None, zeros))
    figure(f"imported policy, 2 x {width}: a tick, us", times[0])
    figure("... over a script's that wraps session.run", times[0] / times[1])
    figure("... over session.run of the network alone", times[0] / times[2])


def system(rig):
    s = control.tf("s")
    pid = control.ss(7500 + 12500 / s + 1500 * s / (0.025 * s + 1)).sample(rig.period_s, "tustin")
    x, error = np.zeros(2), np.zeros(1)
    ours, theirs = step_times_us(
        tick_of(import_system(rig, pid)),
        lambda: (pid.output(0, x, error), pid.dynamics(0, x, error)),
    )
    figure("imported PID with anti-windup: a tick, us", ours)
    figure("... over python-control's output and dynamics, which have none", ours / theirs)


def environment(preset):
    rig = preset_rig(preset)
    env, bench = RigEnv(rig), SimulatedRig(rig)
    env.reset(seed=0)
    action = np.zeros(len(rig.actuators), "f")
    ours, plant = step_times_us(lambda: env.step(action), lambda: bench.step(bench.applied))
    figure(f"Gymnasium step on {preset}, us", ours)
    figure("... over the simulated rig's alone", ours / plant)


def live_views():
    with (
        private_folders(),
        Stack(write_preset("wheel", Path("rig.toml")), lock_step=False) as stack,
        running("dashboard") as dashboard,
        running("plotjuggler", "--port", "0") as bridge,
        page_of(dashboard["url"]) as ask,
    ):

        def used_s():
            return np.array([cpu_s([each["pid"]]) for each in (dashboard, bridge)])

        before, start = used_s(), time.monotonic()
        draw(ask, range(WATCHED_FRAMES))
        shares = 100 * (used_s() - before) / (time.monotonic() - start)
        figure("dashboard's server at 1 kHz, asked as by one page: % of a core", shares[0])
        figure("plotjuggler at 1 kHz: % of a core", shares[1])

        stops = {stack.client.stop: [], lambda: ask("order", b'{"command": "stop"}'): []}
        for _ in range(30):
            for stop, times in stops.items():
                stack.client.arm()
                start = time.perf_counter()
                stop()
                times.append(time.perf_counter() - start)
    direct, through = map(statistics.median, stops.values())
    figure("a confirmed stop through the dashboard's server, ms", 1000 * through)
    figure("... over Client.stop's", through / direct)


def run():
    heading("Imported controllers, Gymnasium and live views")
    wheel = preset_rig("wheel")
    for width in (64, 256):
        policy(wheel, width)
    system(wheel)
    for preset in ("rc", "wheel"):
        environment(preset)
    live_views()
