"""The rotational controller on the wheel, beside its baselines, and on three other plants."""

import time
from pathlib import Path

import numpy as np

from looprig.demos.wheel import faded_sine
from looprig.simulator.stack import Stack
from looprig_models.rotational import build_published, build_rotational
from looprig_models.runtime import Controller
from tests import rotational_scenarios as scenarios
from tests.bench.scoring import figure, heading
from tests.rigs import preset_rig, write_preset
from tests.rotational_scenarios import REFERENCES, WHEELS, follow, wheel_run

SEED = 100
CELLS = [(wheel, reference) for wheel in WHEELS for reference in REFERENCES]
QUIET_CELL = ("nominal", REFERENCES[2])
PUBLISHED = dict(zip(CELLS, [161, 155, 10.8, 255, 568, 17, 160, 151, 17], strict=True))
MUSTS = {"nominal": 0.3, "heavy": 0.5, "friction": 8}
NOMINAL_INERTIA = [100.4]


def run():
    rig = preset_rig("wheel")
    ours, published = build_rotational(rig), build_published(rig)
    heading("Wheel: RMS true error in mrad over the last 30 s of 60")
    row("computed torque", rig, scenarios.computed_torque(rig))
    row("soft model, not adaptive", rig, build_published(rig, adaptive=False))
    for cell, outcome in row("published", rig, published).items():
        off = abs(outcome.rms / PUBLISHED[cell] - 1)
        figure(f"published, {name(cell)}: share off {PUBLISHED[cell]}", off, 0.15)
    baseline = scenarios.pid_with_feed_forward(rig, NOMINAL_INERTIA)
    pid = row("PID with feed-forward", rig, baseline)
    for cell in CELLS:
        outcome = wheel_run(rig, ours, *cell, seed=SEED + CELLS.index(cell))
        figure(f"ours, {name(cell)}", outcome.rms, MUSTS[cell[0]], pid[cell].rms / 2)
        if cell == QUIET_CELL:
            figure("ours, torque noise, N m", outcome.noise, 9.5, pid[cell].noise / 2)
    harder(rig, ours, baseline)
    whole_stack(rig, {"published": published, "ours": ours})
    other_plants()
    step_times({"published": published, "ours": ours})


def name(cell):
    wheel, (amplitude, frequency) = cell
    return f"{wheel}, {amplitude:g} sin {frequency:g}t"


def row(method, rig, content):
    outcomes = {}
    for number, cell in enumerate(CELLS):
        outcomes[cell] = wheel_run(rig, content, *cell, seed=SEED + number)
        figure(f"{method}, {name(cell)}", outcomes[cell].rms)
    figure(f"{method}, torque noise, N m", outcomes[QUIET_CELL].noise)
    return outcomes


def harder(rig, ours, baseline):
    heading("Wheel: other delays, no model, saturation and loads")
    # Between them the three delays meet every wheel on every reference.
    for shift, delay in enumerate((0, 4, 7)):
        delayed = preset_rig("wheel", {"delay_ticks": delay})
        content = build_rotational(delayed)
        for number, wheel in enumerate(WHEELS):
            cell = wheel, REFERENCES[(number + shift) % 3]
            error = wheel_run(delayed, content, *cell, seed=SEED).rms
            figure(f"delay {delay}, {name(cell)}, mrad", error, MUSTS[wheel])
    guessed = build_rotational(preset_rig("wheel", scenarios.FROM_A_GUESS))
    for cell in CELLS[:3]:
        error = wheel_run(rig, guessed, *cell, seed=SEED).rms
        figure(f"inertia guess of 50, {name(cell)}, mrad", error, 0.5)
    for told, how in ((True, "told"), (False, "not told")):
        seconds = scenarios.recovery_s(rig, ours, told=told, seed=SEED)
        figure(f"back within 10 mrad after 5 s at 500 N m, {how} of it, s", seconds, 3)
    load = np.repeat([0.0, 150.0, -100.0, 50.0, 0.0], [10_000, 4000, 3000, 3000, 1000])[:, None]
    pid, outcome = (
        wheel_run(rig, content, *QUIET_CELL, 20, seed=SEED, load=load)
        for content in (baseline, ours)
    )
    figure("PID with feed-forward, load steps of 150 to 250 N m, mrad", pid.rms)
    figure("ours, the same", outcome.rms, goal=pid.rms / 2)


def whole_stack(rig, controllers):
    heading("Wheel through the whole stack: nominal, 2.5 sin 2t, mrad")
    target = faded_sine(rig, *REFERENCES[0], 61)
    for method, content in controllers.items():
        path = write_preset("wheel", Path("wheel.toml"), {"name": f"wheel-{method}"})
        with Stack(path, "--seed", str(SEED)) as stack:
            stack.client.load(content)
            stack.client.arm()
            measured = stack.client.run(target).error[30_000:60_000, 0]
        error = scenarios.rms_without_noise(measured)
        if method == "ours":
            figure(method, error, MUSTS["nominal"])
        else:
            figure(method, error)
            figure(f"{method}: share off 161", abs(error / 161 - 1), 0.15)


def other_plants():
    heading("Other plants on two sines: RMS true error in thousandths over the last 10 s of 20")
    oscillator = preset_rig("vanderpol", {"rotational.model": None, "rotational.inertia": [1.0]})
    plants = {
        "van der Pol": (oscillator, preset_rig("vanderpol"), (1.2, 2.0, 20)),
        "motor with friction": (preset_rig("motor", scenarios.MOTOR), None, (3.0, 5.0, 20)),
        "arm's joints": (
            preset_rig("arm", scenarios.JOINTS),
            scenarios.joints_from_model(),
            (0.5, 2.0, 20, (0.5, 1.4)),
        ),
    }
    for plant, (rig, modelled, shape) in plants.items():
        reference, content = scenarios.two_sines(rig, *shape), build_rotational(rig)
        guessed = follow(rig, content, reference, seed=SEED)
        bandwidth = guessed.controller.description.origin["bandwidth"]
        # The wheel's baseline has 1.75 times our bandwidth, and a filter at 15 times.
        tunings = [(share * bandwidth, min(9 * share * bandwidth, 500)) for share in (1.25, 2.5, 4)]
        pids = (scenarios.pid_with_feed_forward(rig, rig.rotational.inertia, *t) for t in tunings)
        pid = min(follow(rig, each, reference, seed=SEED).rms for each in pids)
        figure(f"{plant}: PID with feed-forward, best of three tunings", pid)
        figure(f"{plant}: ours, from the same inertia guess", guessed.rms, goal=pid / 2)
        sources = {"that run's log": build_rotational(rig, log=guessed.log)}
        sources |= {"a model": build_rotational(modelled)} if modelled else {}
        for source, content in sources.items():
            error = follow(rig, content, reference, seed=SEED + 1).rms
            figure(f"{plant}: ours, from {source}", error, goal=pid / 2)
    soft, exact = map(scenarios.limit_cycle, scenarios.free_oscillator())
    for what, ours, true in zip(("amplitude", "period"), soft, exact, strict=True):
        figure(f"free van der Pol, 21 x 21 neurons: share off its {what}", abs(ours / true - 1))


def step_times(controllers):
    heading("Rotational step: median CPU time, us")
    times = {method: [] for method in controllers}
    loaded = {method: Controller(content) for method, content in controllers.items()}
    for _ in range(50):
        for method, controller in loaded.items():
            start = time.thread_time()
            for _ in range(100):
                controller.commit(controller.compute([0.0, 0.5], [0.0]))
            times[method].append(1e4 * (time.thread_time() - start))
    figure("published", np.median(times["published"]))
    figure("ours", np.median(times["ours"]), 50, 20)
