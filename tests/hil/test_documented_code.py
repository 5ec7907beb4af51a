"""The examples, and the Python in the docs, run as they are written."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

from looprig.cli.main import run
from tests.rigs import write_preset

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


def execute(code):
    exec(code, variables := {})
    return variables


def test_the_examples(start, tmp_path):
    client = start("rc").client
    matplotlib.use("agg")
    ended = {}
    for file in sorted((DOCS / "examples").glob("*.py")):
        ended[file.stem] = runpy.run_path(str(file))
        client.wait(5)
        assert client.status()["mode"] == "safe"
    assert max(ended["track"]["run"].mse.values()) < 0.1 and (tmp_path / "track.png").exists()
    assert ended["step_test"]["rise"] == pytest.approx(1.25, abs=0.05)
    assert ended["stream_until"]["samples"].sensors[:, 0].max() > 0.5


def test_the_python_page(start):
    start("rc")
    assert run(["build", "pid", "-o", "pid.onnx"]) == 0
    tracking, _, offline = map(execute, blocks("python.md"))
    assert len(tracking["run"]) == 300 and tracking["run"].mse["y1"] < 0.1
    assert offline["run"].y[-1] == pytest.approx([0.5, 0.5], abs=0.03)


def test_the_controllers_page(tmp_path):
    pytest.importorskip("control"), pytest.importorskip("gymnasium")
    write_preset("rc", tmp_path / "rig.toml")
    written, imported, gym = map(execute, blocks("controllers.md"))
    assert written["run"].y[-1] == pytest.approx([0.5, 0.5], abs=0.03)
    controller = written["Controller"](imported["content"])
    result = written["simulate"](written["rig"], controller, written["run"].y * 0 + 0.5)
    assert result.y[-1] == pytest.approx([0.5, 0.5], abs=0.03)
    assert 0 < gym["reward"] <= 1


def test_the_zeromq_page_is_enough_to_write_a_client(start):
    client = start("rc").client
    [code] = blocks("zeromq.md")
    imports = re.findall(r"^\s*(?:import|from) (\w+)", code, re.M)
    assert imports == ["os", "struct", "msgpack", "zmq"]
    assert execute(code)["reply"]["state"] == "done"
    status = client.status()
    assert status["mode"] == "safe" and status["sensors"]["y1"] > 0.2

    batches = client.subscribe(timeout_s=60)
    client.wait(1)
    page = (DOCS / "zeromq.md").read_text("utf-8")
    assert not [key for key in [*status, *next(batches)] if f"`{key}`" not in page]
