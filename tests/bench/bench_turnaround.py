"""From a sample entering the port to its command leaving, at 1 kHz, with recording on."""

import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np

from looprig_models.adaptive import build_adaptive
from looprig_models.rotational import build_rotational
from tests.bench.loop.subjects import FAST_RC, Baseline, Daemon, aivi_sized, interleave
from tests.bench.scoring import figure, heading

TICKS = 5000
# A turn's first tick has cold caches. In short turns, those ticks would set the 99th percentile.
STEADY_TICKS = 500
NATIVE = {"board.model": "native"}
CLIENT = "from looprig import Client\nclient = Client('loaded.toml')\n"
SUBSCRIBER = CLIENT + "for _ in client.subscribe(timeout_s=30): pass"
LOADER = CLIENT + "for _ in range(5000): client.load('network.onnx')"
VIEWER = Path(__file__).parent / "loop/viewer.py"


def run():
    heading("Turnaround at 1 kHz")
    with contextlib.ExitStack() as resources:

        def started(subject):
            return resources.enter_context(contextlib.closing(subject))

        network = started(Daemon("network", "rc", FAST_RC, aivi_sized))
        Path("network.onnx").write_bytes(network.controller)
        subjects = {
            "echo": started(Baseline("echo")),
            "script": started(Baseline("script", "network.onnx")),
            "firmata": started(Baseline("firmata")),
            "network": network,
            "rotational": started(Daemon("rotational", "wheel", NATIVE, build_rotational)),
            "adaptive": started(Daemon("adaptive", "arm", NATIVE, build_adaptive)),
        }
        times = interleave(subjects, TICKS)
    median = {name: np.median(values) for name, values in times.items()}
    figure("bare Python echo, median us", median["echo"])
    figure("usual pyserial and onnxruntime script, median us", median["script"])
    figure("pyFirmata2, median us", median["firmata"])
    for name in ("network", "rotational", "adaptive"):
        figure(f"looprig, {name} graph, median us", median[name])
        figure("its 90th percentile, us", np.percentile(times[name], 90))
    figure("28-15-2 network / script", median["network"] / median["script"], must=0.5)
    figure("28-15-2 network / echo", median["network"] / median["echo"], goal=1.25)
    for name in ("rotational", "adaptive"):
        figure(f"{name} / echo", median[name] / median["echo"], must=2.5, goal=1.5)
    under_load()


def under_load():
    """The controller is loaded again and again. The echo shows what the load does to the port."""
    commands = [["-c", SUBSCRIBER]] * 4 + [["-c", LOADER], [VIEWER, "loaded.toml"]]
    with (
        contextlib.closing(Baseline("echo")) as echo,
        contextlib.closing(Daemon("loaded", "rc", FAST_RC, aivi_sized)) as daemon,
    ):
        subjects = {"looprig": daemon, "bare echo": echo}
        quiet = interleave(subjects, 2 * TICKS, STEADY_TICKS)
        others = [subprocess.Popen([sys.executable, *command]) for command in commands]
        interleave({"looprig": daemon}, 3000)
        loaded = interleave(subjects, 2 * TICKS, STEADY_TICKS)
        assert all(process.poll() is None for process in others)
        for process in others:
            process.terminate()
        daemon.serving(lambda: [process.wait() for process in others])
    for name in subjects:
        before, after = np.percentile(quiet[name], 99), np.percentile(loaded[name], 99)
        figure(f"{name}: 99th percentile alone, us", before)
        figure("with four subscribers, a dashboard and a controller loading, us", after)
        figure("loaded / alone", after / before, *((2, 1.2) if name == "looprig" else ()))
        figure("answers over 2 ms, of 10,000: alone", (quiet[name] > 2000).sum())
        figure("the same, loaded", (loaded[name] > 2000).sum())
