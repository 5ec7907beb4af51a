"""Plays a demo on a simulated board and a daemon that no other rig can meet."""

import contextlib
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import tomlkit

from looprig.cli.report import say
from looprig.client.client import Client
from looprig.client.samples import Samples
from looprig.demos.stage.demo import Demo
from looprig.presets import preset_text
from looprig.simulator.stack import Stack
from looprig_models.runtime.arrays import Floats


def rig_text(demo: Demo, guarded: bool = True) -> str:
    document = tomlkit.parse(preset_text(demo.preset)).unwrap()
    # Under the preset's own name, a client would find a system service that runs that rig.
    document["name"] = f"demo-{os.urandom(4).hex()}"
    document["plant"].setdefault("parameters", {}).update(demo.plant_parameters)
    if not guarded:
        for sensor in document["sensor"]:
            sensor["envelope"] = math.inf
    return tomlkit.dumps(document)


def play_both(demo: Demo, target: Floats, seed: int) -> dict[str, Samples]:
    """The baseline's run and then the method's, by name."""
    return {
        name: _play(demo, name, prepare, target, seed)
        for name, prepare in ((demo.baseline, demo.prepare_baseline), (demo.method, demo.prepare))
    }


def _play(
    demo: Demo, name: str, prepare: Callable[[Client], object] | None, target: Floats, seed: int
) -> Samples:
    say(f"{name}: starting a simulated board and its daemon.")
    # The envelope would cut a baseline that runs away short, and leave nothing to compare.
    text = rig_text(demo, guarded=name == demo.method)
    with _private_rig(text) as path, Stack(path, "--seed", str(seed)) as stack:
        client = stack.client
        if prepare:
            prepare(client)
        client.arm()
        say(f"{name}: streaming {len(target) * client.rig.period_s:.4g} s of trajectory.")
        return client.run(target)


@contextlib.contextmanager
def _private_rig(text: str) -> Iterator[Path]:
    """Its sockets, recordings and primitives are found through the environment."""
    with tempfile.TemporaryDirectory(prefix="looprig-") as folder:
        path = Path(folder) / "rig.toml"
        path.write_text(text, "utf-8")
        before = os.environ.copy()
        os.environ.update(XDG_RUNTIME_DIR=folder, XDG_STATE_HOME=f"{folder}/state")
        try:
            yield path
        finally:
            os.environ.clear()
            os.environ.update(before)
