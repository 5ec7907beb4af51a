"""Every command and Client call, for time and peak memory, on a usual input and ten times that.

The rig runs in lock-step, so the times are the tools' own and not the rig's.
"""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from looprig import build_controller
from looprig.simulator.stack import Stack
from looprig_models.pid import build_pid
from tests.rigs import write_preset

# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1000)
sys.exit(status != 0)
"""
UNSIZED = [
    "--help",
    "init oven -o oven.toml",
    "status",
    "doctor",
    "build pid -o pid.onnx",
    "build rotational --rig wheel.toml -o rotational.onnx",
    "build adaptive --rig arm.toml -o adaptive.onnx",
    "import design.py --variable K --rig wheel.toml -o imported.onnx",
    "inspect rotational.onnx",
    "load pid.onnx",
    "arm",
    "set y1=0.5",
    "inject load,actuator=a1,value=0.01,for=1",
    "unload",
    "stop",
    "clear",
    "reload",
    "recordings",
    "keys new",
    "completion bash",
    "service install --dry-run",
    "demo rc -o rc.png",
    "demo wheel -o wheel.png",
    "demo arm -o arm.png",
]
SIZED = [
    "drive a1=0.1 --for {seconds}",
    "collect --for {seconds} -o log{size}.mcap",
    "inspect log{size}.mcap",
    "export log{size}.mcap -o log{size}.csv",
    "export log{size}.mcap -o log{size}.mat",
    "inspect log{size}.csv",
    "train aivi log{size}.csv -o aivi{size}.onnx",
    "load aivi{size}.onnx",
    "arm",
    "primitives",
    "plan path{size}.csv -o planned{size}.csv",
    "stream path{size}.csv --dry-run",
    "stream path{size}.csv",
    "stop",
    "plot log{size}.mcap -o log{size}.png",
    "replay",
]
USUAL_S = 600
DESIGN = "import control\nK = control.tf([1500, 7500, 12500], [0.025, 1, 0])\n"


def measure_command(line):
    program = Path(sys.executable).with_name("looprig")
    command = [sys.executable, "-S", "-c", MEASURER, program, *line.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, f"{line}: {result.stderr}"
    return [float(each) for each in result.stdout.split()]


def measure_call(call):
    start = time.perf_counter()
    call()
    elapsed = time.perf_counter() - start
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return [elapsed, peak]


def show(title, memory, rows):
    print(f"\n## {title}\n\n| | seconds | {memory} | ten times the input: seconds | MB |")
    print("| --- | --- | --- | --- | --- |")
    for name, figures in rows.items():
        cells = [f"{value:.3g}" for value in figures] + [""] * (4 - len(figures))
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def trajectory(size):
    times = np.arange(10 * USUAL_S * size) / 10
    return times, np.column_stack([np.sin(0.37 * times), 0.6 * np.sin(0.11 * times)])


def commands():
    rows = {line: measure_command(line) for line in UNSIZED}
    for size in (1, 10):
        table = np.column_stack(trajectory(size))
        np.savetxt(f"path{size}.csv", table, "%.5f", ",", header="time,y1,y2", comments="")
        for line in SIZED:
            figures = measure_command(line.format(size=size, seconds=USUAL_S * size))
            if line not in UNSIZED:
                rows.setdefault(line.format(size="", seconds=USUAL_S), []).extend(figures)
    show(f"Commands; the usual input is {USUAL_S} s of `rc`", "peak MB", rows)


def calls(client):
    def learner(size):
        def law(tick):
            tick.table("table", np.random.default_rng(size).normal(size=(100_000 * size, 1)))
            return tick.applied

        return build_controller(client.rig, law)

    unsized = {
        "status()": client.status,
        "controller()": client.controller,
        "arm()": client.arm,
        "set()": lambda: client.set(y1=0.1),
        "stop()": client.stop,
        "clear()": client.clear,
    }
    rows = {name: measure_call(call) for name, call in unsized.items()}
    for size in (1, 10):
        content, (_, path), seconds = learner(size), trajectory(size), USUAL_S * size
        sized = {
            "load(), 0.8 MB of table": lambda content=content: client.load(content),
            "learned()": client.learned,
            "drive()": lambda seconds=seconds: client.drive({"a1": 0.1}, seconds),
            "wait()": lambda seconds=seconds: client.wait(seconds),
            "run()": lambda path=path: client.run(path),
            "stream()": lambda path=path: sum(map(len, client.stream([path]))),
        }
        for name, call in sized.items():
            if name == "wait()":
                client.load(build_pid(client.rig))
                client.arm()
            rows.setdefault(name, []).extend(measure_call(call))
        client.stop()
    show("Client calls", "MB allocated", rows)


def run():
    for preset in ("wheel", "arm"):
        write_preset(preset, Path(f"{preset}.toml"))
    Path("design.py").write_text(DESIGN)
    with Stack(write_preset("rc", Path("rig.toml"))) as stack:
        commands()
        calls(stack.client)
