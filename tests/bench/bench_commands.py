"""Every command and Client call, for time and peak memory, on a usual input and ten times that.

The rig runs in lock-step, so the times are the tools' own and not the rig's.
"""

import contextlib
import inspect
import re
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from looprig import Client, load_rig
from looprig.cli.main import command_files
from looprig.simulator.stack import Stack
from looprig_models.pid import build_pid
from tests.background import running
from tests.bench.loop.subjects import with_table
from tests.hil.boards import make_engine
from tests.hil.test_flash import serving
from tests.observing import eventually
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
    "zero --rig arm.toml",
    "load adaptive.onnx --rig arm.toml",
    "learned show --rig arm.toml",
    "learned plot -o learned.png --rig arm.toml",
    "watch --for 0.1",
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
    "commission --yes --explore {seconds} -o commissioned{size}",
]
USUAL_S = 600
CAMERA = {
    f"sensor.{n}.{key}": value for n in (2, 3) for key, value in (("pin", None), ("outside", {}))
}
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


def measure_start(line):
    """For a command that runs until it is ended: the seconds until it is of use."""
    start = time.perf_counter()
    with running(*line.split()) as started:
        elapsed = time.perf_counter() - start
        time.sleep(0.5)
        return [elapsed, peak_mb(started["pid"])]


def peak_mb(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def measure_stack(stack):
    """The daemon is of use once it has a sample, and its memory is that of both its processes."""
    start = time.perf_counter()
    stack.start_sim()
    eventually(Path(load_rig(stack.rig_path).board.port).exists)
    rows = {"sim": [time.perf_counter() - start, peak_mb(stack.sim.pid)]}
    start = time.perf_counter()
    stack.start_daemon()
    pids = stack.wait_until(lambda status: status["tick"] is not None)["processes"].values()
    return rows | {"daemon": [time.perf_counter() - start, sum(map(peak_mb, pids))]}


def measure_flash():
    path = write_preset("wheel", Path("blank.toml").absolute(), {"board.port": "blank.tty"})
    blank_uno = make_engine("avr", load_rig(path), blank=True, reset_on_open=True)
    with serving(path, blank_uno, lock_step=False):
        return measure_command(f"flash --rig {path}")


def show(title, memory, rows):
    print(f"\n## {title}\n\n| | seconds | {memory} | ten times the input: seconds | MB |")
    print("| --- | --- | --- | --- | --- |")
    for name, figures in rows.items():
        cells = [f"{value:.3g}" for value in figures] + [""] * (4 - len(figures))
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def trajectory(size):
    times = np.arange(10 * USUAL_S * size) / 10
    return times, np.column_stack([np.sin(0.37 * times), 0.6 * np.sin(0.11 * times)])


def commands(stack):
    rows = measure_stack(stack) | {"flash": measure_flash()}
    rows |= {line: measure_start(line) for line in ("dashboard", "plotjuggler --port 0")}
    rows |= {line: measure_command(line) for line in UNSIZED}
    for size in (1, 10):
        table = np.column_stack(trajectory(size))
        np.savetxt(f"path{size}.csv", table, "%.5f", ",", header="time,y1,y2", comments="")
        for line in SIZED:
            figures = measure_command(line.format(size=size, seconds=USUAL_S * size))
            if line not in UNSIZED:
                rows.setdefault(line.format(size="", seconds=USUAL_S), []).extend(figures)
    assert {line.split()[0] for line in rows} >= command_files().keys()
    show(f"Commands; the usual input is {USUAL_S} s of `rc`", "peak MB", rows)


def calls(client, arm):
    def visit():
        with Client("rig.toml") as visitor:
            visitor.status()

    unsized = {
        "status()": client.status,
        "controller()": client.controller,
        "arm()": client.arm,
        "set()": lambda: client.set(y1=0.1),
        "stop()": client.stop,
        "clear()": client.clear,
        "abort()": client.abort,
        "unload()": client.unload,
        "reload()": client.reload,
        "zero()": arm.zero,
        "observe()": lambda: arm.observe(x=0.5, y=0.5),
        "learning()": lambda: arm.learning("freeze"),
        "subscribe()": lambda: client.subscribe().close(),
        "close(), with Client() and status()": visit,
    }
    rows = {name: measure_call(call) for name, call in unsized.items()}
    client.arm()
    client.request("begin")
    rows |= {"pause()": measure_call(client.pause), "resume()": measure_call(client.resume)}
    client.stop()
    for size in (1, 10):
        content, (_, path), seconds = with_table(client.rig, size), trajectory(size), USUAL_S * size
        sized = {
            "load(), a file of 1 MB": lambda content=content: client.load(content),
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
    public = {name for name, _ in inspect.getmembers(Client, inspect.isfunction) if name[0] != "_"}
    assert {name.partition("(")[0] for name in rows} >= public
    show("Client calls", "MB allocated", rows)


def run():
    write_preset("wheel", Path("wheel.toml"))
    Path("design.py").write_text(DESIGN)
    with (
        Stack(write_preset("arm", Path("arm.toml"), CAMERA | {"board.port": "arm.tty"})) as arm,
        contextlib.closing(Stack(write_preset("rc", Path("rig.toml")))) as stack,
    ):
        commands(stack)
        calls(stack.client, arm.client)
