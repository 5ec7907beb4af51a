"""How long `looprig status` takes as a whole process, beside the least that any client could."""

import compileall
import statistics
import subprocess
import sys
import time
from pathlib import Path

import looprig
import looprig_protocol
from looprig.simulator.stack import Stack
from looprig_protocol.keys import Allowed, Grant, Keyring, Trusted
from looprig_protocol.paths import RigPaths
from tests.bench.scoring import figure, heading
from tests.network import free_ports
from tests.rigs import write_preset

ROUNDS = 21


def median_seconds(*commands):
    """Interleaved, so that a busy spell of the machine falls on all alike."""
    times = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, taken in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            taken.append(time.perf_counter() - start)
    return map(statistics.median, times)


def run():
    heading("Start-up of a command")
    for package in (looprig, looprig_protocol):  # As pip does on installing.
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    port, mine, rigs = free_ports(), Keyring.of_user(), Keyring(RigPaths("rc").keys)
    rigs.write(Allowed({"me": Grant(mine.identity().public, view_only=True)}))
    mine.write(Trusted({f"127.0.0.1:{port}": rigs.identity().public}))
    edit = {"remote.address": "127.0.0.1", "remote.port": port}
    status = [Path(sys.executable).with_name("looprig"), "status"]
    with Stack(write_preset("rc", Path("rig.toml"), edit)):
        floor, local, remote = median_seconds(
            [sys.executable, "-c", "import zmq, msgpack"],
            status,
            [*status, "--connect", f"127.0.0.1:{port}"],
        )
    figure('`python -c "import zmq, msgpack"`, ms', 1000 * floor)
    figure("`looprig status`, times that", local / floor, must=4, goal=2)
    figure("`looprig status --connect` on loopback, times that", remote / floor)
