"""The whole stack: client, supervisor, loop, pseudo-terminal, firmware core and plant."""

import csv
import time

import numpy as np
import pytest

from looprig import LooprigError
from looprig_models.pid import build_pid
from tests.rigs import write_preset


def sine(ticks, amplitude, period_ticks):
    return amplitude * np.sin(2 * np.pi * np.arange(ticks) / period_ticks)


def test_the_fallback_follows_set(start, cli):
    client = start("rc").client
    assert cli("status", "--json")["mode"] == "safe"
    assert "not armed" in cli("set", "y1=1", status=1).stderr
    assert cli("arm", "--json")["mode"] == "fallback"
    cli("set", "y1=1", "y2=-0.5")
    client.wait(30)
    assert client.status()["sensors"] == pytest.approx({"y1": 1, "y2": -0.5}, abs=0.03)
    assert cli("stop", "--json")["mode"] == "safe"


def test_a_built_controller_plays_a_trajectory_file(start, cli, tmp_path):
    client = start("rc").client
    rows = np.column_stack([np.arange(600) / 10, sine(600, 1, 600), sine(600, -0.5, 300)])
    np.savetxt("path.csv", rows, delimiter=",", header="time,y1,y2", comments="")
    cli("build", "pid", "-o", "pid.onnx")
    cli("load", "pid.onnx")
    cli("arm")
    mse = cli("stream", "path.csv", "--json")["mse"]
    assert 0 < mse["y1"] < 0.03 and 0 < mse["y2"] < 0.01
    status = client.status()
    assert status["mode"] == "control"
    assert not any(status["counters"].values())


@pytest.mark.parametrize("delay", [0, 1, 2, 7])
def test_a_command_is_in_force_exactly_its_delay_later(start, delay):
    client = start("wheel", edit={"delay_ticks": delay}).client
    client.load(build_pid(client.rig))
    client.arm()
    run = client.run(sine(2000, 0.1, 2000))[50:]
    assert (np.diff(run.tick) == 1).all()
    np.testing.assert_allclose(run.applied[delay + 1 :], run.command[: -delay - 1], atol=0.05)


def test_lock_step_runs_repeat_exactly(start):
    def run_once():
        stack = start("rc")
        stack.client.load(build_pid(stack.client.rig))
        stack.client.arm()
        samples = stack.client.run(np.column_stack([sine(20_000, 1, 200)] * 2))
        stack.client.unload()
        stack.close()
        return samples.rows

    np.testing.assert_array_equal(run_once(), run_once())


def test_drive_arms_a_safe_rig_only_for_its_duration(start, cli):
    client = start("rc").client
    result = cli("drive", "a2=0.2", "--for", "5", "--json")
    assert result["after"]["y2"] == pytest.approx(2.5 * np.tanh(0.4) / np.tanh(1), abs=0.03)
    assert client.status()["mode"] == "safe"
    with pytest.raises(LooprigError, match="outside its limits"):
        client.drive({"a1": 0.6}, 1)


def test_killing_the_daemon_gives_a_bumpless_fallback_and_then_safe_values(start, tmp_path):
    trace = tmp_path / "trace.csv"
    stack = start("rc", "--trace", str(trace), edit={"safety.host_timeout_s": 2.0})
    stack.client.load(build_pid(stack.client.rig))
    stack.client.arm()
    stack.client.set(y1=1.0, y2=-1.0)
    stack.client.wait(30)
    stack.daemon.kill()
    while trace.read_text().count("fault") < 3:
        time.sleep(0.05)
    rows = list(csv.DictReader(trace.read_text().splitlines()[:-1]))
    last = max(index for index, row in enumerate(rows) if row["mode"] == "control")
    fault = next(row for row in rows if row["mode"] == "fault")
    assert rows[last + 1]["mode"] == "fallback"
    for name in ("a1", "a2"):
        assert abs(float(rows[last][name])) > 0.1
        assert float(rows[last + 1][name]) == pytest.approx(float(rows[last][name]), abs=0.01)
        assert float(fault[name]) == 0
    assert float(fault["t"]) - float(rows[last]["t"]) == pytest.approx(2.0, abs=0.3)


def test_it_runs_at_wall_clock_pace(start):
    client = start("wheel", lock_step=False).client
    client.load(build_pid(client.rig))
    client.arm()
    run = client.run(0.2 * (1 - np.cos(np.arange(2000) / 2000 * np.pi)))
    assert not client.status()["lock_step"]
    assert run.mse["angle"] < 1e-3


def test_reload_takes_a_changed_rig_file_and_refuses_a_wrong_one(start, cli, tmp_path):
    client = start("rc").client
    client.load(build_pid(client.rig))
    write_preset("rc", tmp_path / "rig.toml", {"actuator.0.saef": 0.1})
    assert "did you mean 'safe'" in cli("reload", status=2).stderr
    write_preset("rc", tmp_path / "rig.toml", {"actuator.0.safe": 0.1})
    client.reload()
    client.wait(1)
    assert client.status()["actuators"]["a1"] == pytest.approx(0.1)
    assert client.status()["controller"]["kind"] == "pid"
