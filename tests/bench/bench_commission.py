"""The commands that learn a rig, unattended, through the whole stack in lock-step."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from looprig.demos.rc import trajectory
from looprig.simulator.stack import Stack
from looprig_models.reference_model import from_rig, respond
from tests.bench.scoring import figure, heading, private_folders
from tests.rigs import preset_rig, write_preset
from tests.scenarios import random_steps

SEED = "31"
RIGS = {
    "rc": (),
    "tclab": (),
    "tanks": (),
    "motor": (),
    "gearmotor": ("--engine", "avr", "--usb", "uno"),
}


def looprig(line):
    command = [sys.executable, "-m", "looprig", *line.split(), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True).stdout)


def collect_and_train():
    with Stack(write_preset("rc", Path("rig.toml")), "--seed", SEED) as stack:
        client, values = stack.client, []
        looprig(f"collect --for 1500 --seed {SEED}")
        looprig("train aivi data.mcap -o aivi.onnx")
        client.load("aivi.onnx")
        client.arm()
        for seed in range(100, 105):
            steps = random_steps(np.random.default_rng(seed), 2000, [2, 2], (50, 100))
            rows = np.pad(steps, ((100, 0), (0, 0)))
            wanted = respond(from_rig(client.rig), rows, np.zeros(2))
            error = client.run(rows, reference=rows).tracked - wanted
            values.append(np.mean(np.sum(error[100:] ** 2, axis=1)))
    figure("rc: V after `collect --for 1500` and `train aivi`", np.mean(values), 2e-4)


def commission(preset, sim_options):
    no_gains = {f"actuator.{i}.fallback": None for i in range(len(preset_rig(preset).actuators))}
    path = write_preset(preset, Path("rig.toml"), no_gains)
    name = f"{preset} on the emulated Uno, in 4 ms bursts" if sim_options else preset
    with Stack(path, "--seed", SEED, "--trace", "trace.csv", *sim_options) as stack:
        result = looprig(f"commission --yes --seed {SEED}")
        succeeded = result.get("winner") == "L1"
        figure(f"{name}: commissioned, with L1", succeeded, 1, higher_is_better=True)
        if not succeeded:
            return print(f"| {result.get('error') or result['rejections']} | | | | |")
        pi = result["compared"]["PI"]
        for sensor, mse in result["mse"].items():
            figure(f"{name}: RMS error of {sensor} over the PI's", (mse / pi[sensor]) ** 0.5)
        # By the board's own clock, so that nothing between the trials is left out.
        minutes = float(Path("trace.csv").read_text().splitlines()[-2].partition(",")[0]) / 60
        figure(f"{name}: rig time from nothing, min", minutes, *((10, 5) if preset == "rc" else ()))
        if preset == "rc":
            stack.client.arm()
            stack.client.set(y1=0, y2=0)
            stack.client.wait(10)
            for sensor, mse in stack.client.run(trajectory(stack.client.rig)).mse.items():
                figure(f"rc: then section 6.4's trajectory, MSE of {sensor}", mse, 1.5e-4)


def as_published():
    with Stack(write_preset("rc", Path("rig.toml")), "--seed", SEED):
        result = looprig(f"commission --paper --yes --seed {SEED}")
    succeeded = result.get("winner") == "L1"
    figure("rc, --paper: commissioned, with L1", succeeded, 1, higher_is_better=True)
    if succeeded:
        for sensor, mse in result["compared"]["L1 + L3"].items():
            ratio = (mse / result["compared"]["PI"][sensor]) ** 0.5
            figure(f"rc, --paper: RMS error of {sensor} under L1 + L3 over the PI's", ratio)
        figure("rc, --paper: rig time, min", result["rig_time_s"] / 60)


def run():
    heading("Commissioning with no fallback gains, through the whole stack")
    with private_folders():
        collect_and_train()
    for preset, sim_options in RIGS.items():
        with private_folders():
            commission(preset, sim_options)
    with private_folders():
        as_published()
