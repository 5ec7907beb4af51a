"""The rotational controller through the command line and the whole stack."""

import numpy as np
import pytest

from looprig.demos.wheel import faded_sine
from tests.rotational_scenarios import REFERENCES, rms_without_noise


def test_the_published_method_has_its_known_error(start, cli):
    client = start("wheel").client
    cli("build", "rotational", "--paper", "-o", "published.onnx")
    client.load("published.onnx")
    client.arm()
    error = client.run(faded_sine(client.rig, *REFERENCES[1], 15)).error[9000:14_000, 0]
    assert rms_without_noise(error) == pytest.approx(155, rel=0.15)


def test_the_default_streams_a_coarse_rounded_file(start, cli):
    client = start("wheel", edit={"plant.parameters": {"inertia": 140.0}}).client
    cli("build", "rotational", "-o", "ours.onnx")
    client.load("ours.onnx")
    client.arm()
    path = faded_sine(client.rig, 1.0, np.pi / 2, 9.001) + faded_sine(
        client.rig, 0.2, 3.5 * np.pi / 3, 9.001
    )
    rows = np.column_stack([np.arange(len(path)) / 1000, path])[::20]
    np.savetxt("path.csv", rows, "%.3f", ",", header="time,angle", comments="")
    assert cli("stream", "path.csv", "--json")["mse"]["angle"] < 3e-6
    assert client.status()["mode"] == "control"
    assert client.learned()["learned.weights"][0, 0] == pytest.approx(1.4, abs=0.05)
