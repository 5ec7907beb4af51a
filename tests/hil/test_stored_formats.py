"""What a release stored must open, whole, in every later one. Never regenerate tests/stored/."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from looprig import Controller, load_rig
from looprig.primitive_library import load_library
from looprig.simulator.stack import Stack
from looprig_protocol.paths import RigPaths

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"
DIGEST = "baf61703e72cd92e"


@pytest.fixture(autouse=True)
def stored_files(private_folders):
    shutil.copy(FORMAT_1 / "rig.toml", "rig.toml")
    shutil.copytree(FORMAT_1 / "state", RigPaths("rc", own=True).state)


def test_the_rig_file():
    rig = load_rig("rig.toml")
    assert (rig.rate_hz, rig.delay_ticks, rig.sensor_names) == (10, 1, ["y1", "y2"])
    assert rig.actuators[1].fallback.ki == 0.25 and rig.plant.adc_bits == 10


def test_the_controller():
    controller = Controller.load(FORMAT_1 / f"state/controllers/{DIGEST}.onnx")
    controller.reset([0, 0], [0.1, -0.1])
    commands = [controller.step([0, 0], np.ones((2, 2))) for _ in range(2)]
    np.testing.assert_allclose(commands, [[0.1, -0.1], [0.116, -0.084]])


def test_the_recording(cli):
    summary = cli("inspect", FORMAT_1 / "recording.mcap", "--json")
    assert summary["rows"] == 67
    assert summary["runs"][0]["mse"]["y1"] == pytest.approx(0.035997515827363755)
    replayed = cli("replay", FORMAT_1 / "recording.mcap", "--json")
    assert replayed["exact"] and replayed["ticks"] == 64


def test_the_daemons_state_and_what_was_learned():
    with Stack(Path("rig.toml")) as stack:
        assert stack.client.status()["controller"]["digest"] == DIGEST
        learned = stack.client.learned()
    assert learned["table.visits"].ravel().tolist() == [0, 24, 40, 0]
    np.testing.assert_allclose(learned["learned.slope"], [0.00277314, 0.00291335], atol=1e-8)


def test_the_primitives():
    library = load_library(load_rig("rig.toml"), DIGEST)
    assert len(library.pairs) == 7 and library.worthwhile
    assert library.planner().taps.shape == (45, 2, 2) and library.planner().ahead == 3
