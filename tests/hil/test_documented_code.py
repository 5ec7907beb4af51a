"""The examples, and the Python in the docs, run as they are written."""

import re
import runpy
import tomllib
from pathlib import Path

import matplotlib
import pytest

from looprig import load_rig
from looprig_models.plants import load_plant
from tests.guides import EXAMPLES, blocks, execute, text_of
from tests.rigs import write_preset


def python_of(page):
    return blocks(page, "python")


def test_the_examples_and_the_python_page(start, looprig, tmp_path):
    client = start("rc").client
    matplotlib.use("agg")
    ended = {}
    for file in sorted(EXAMPLES.glob("*.py")):
        ended[file.stem] = runpy.run_path(str(file))
        client.wait(5)
        assert client.status()["mode"] == "safe"
    assert max(ended["track"]["run"].mse.values()) < 0.1 and (tmp_path / "track.png").exists()
    assert ended["step_test"]["rise"] == pytest.approx(1.25, abs=0.05)
    assert ended["stream_until"]["samples"].sensors[:, 0].max() > 0.5

    looprig("build", "pid", "-o", "pid.onnx")
    tracking, _, offline = map(execute, python_of("python.md"))
    assert len(tracking["run"]) == 300 and tracking["run"].mse["y1"] < 0.1
    assert offline["run"].y[-1] == pytest.approx([0.5, 0.5], abs=0.03)


def test_the_controllers_page(tmp_path):
    pytest.importorskip("control"), pytest.importorskip("gymnasium")
    write_preset("rc", tmp_path / "rig.toml")
    written, imported, gym = map(execute, python_of("controllers.md"))
    assert written["run"].y[-1] == pytest.approx([0.5, 0.5], abs=0.03)
    controller = written["Controller"](imported["content"])
    result = written["simulate"](written["rig"], controller, written["run"].y * 0 + 0.5)
    assert result.y[-1] == pytest.approx([0.5, 0.5], abs=0.03)
    assert 0 < gym["reward"] <= 1


def test_the_plants_page(tmp_path):
    pytest.importorskip("control")
    kettle, system = python_of("plants.md")
    Path("kettle.py").write_text(kettle)
    Path("system.py").write_text(system)
    plant = tomllib.loads(blocks("plants.md", "toml")[-1])["plant"]
    for table, settled in ((plant, 60), ({"model": "system.py:plant"}, 100)):
        model = load_plant(load_rig(write_preset("oven", tmp_path / "rig.toml", {"plant": table})))
        for _ in range(2000):
            model.advance([50.0], 10.0)
        assert model.outputs() == pytest.approx([settled], abs=0.01)


def test_the_rotational_page():
    model, soft = map(execute, python_of("rotational.md"))
    assert model["effort"]([0], [0], [1]) == [0.06]
    assert soft["acceleration"] == pytest.approx([2 * (1 - 0.6**2) * 1.6 - 4 * 0.6])


def test_the_simulator_page(tmp_path):
    write_preset("rc", tmp_path / "rig.toml")
    [code] = python_of("simulator.md")
    assert "fault" in code and execute(code)["stack"].daemon.returncode == 0


def test_the_zeromq_page_is_enough_to_write_a_client(start):
    client = start("rc").client
    [code] = python_of("zeromq.md")
    imports = re.findall(r"^\s*(?:import|from) (\w+)", code, re.M)
    assert imports == ["os", "struct", "msgpack", "zmq"]
    assert execute(code)["reply"]["state"] == "done"
    status = client.status()
    assert status["mode"] == "safe" and status["sensors"]["y1"] > 0.2

    batches = client.subscribe(timeout_s=60)
    client.wait(1)
    page = text_of("zeromq.md")
    assert not [key for key in [*status, *next(batches)] if f"`{key}`" not in page]
