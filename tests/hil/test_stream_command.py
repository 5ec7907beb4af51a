"""`looprig stream` against the real daemon. Commands run in this process where they can."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from looprig.recordings.reading import read_recording
from looprig_models.pid import build_pid
from looprig_protocol.paths import RigPaths


@pytest.fixture
def stream(looprig):
    return lambda *words, status=0: (
        looprig("stream", *words, status=status) | {"said": looprig.said}
    )


def background(*words):
    command = [sys.executable, "-m", "looprig", "stream", *words]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


def recorded(stack):
    stack.close()
    return read_recording(max(RigPaths("rc").recordings.glob("*.mcap")))


def test_a_drive_cycle_is_mapped_onto_one_channel_while_the_other_holds(start, stream, shared_data):
    stack = start("rc")
    stack.client.arm()
    stack.client.set(y2=0.5)
    stack.client.wait(20)
    file = shared_data / "trajectories/us06_current.csv"
    assert "--map y1=COLUMN" in stream(file, status=2)["error"]
    assert "outside its limits" in stream(file, "--map", "y1=current", status=2)["error"]
    result = stream(file, "--map", "y1=current", "--scale", "0.2", "--speed", "5")
    assert result["ticks"] == 1201 and "y2 holds at 0.5" in result["said"]
    (played,) = recorded(stack).runs
    np.testing.assert_allclose(played.target[::2, 0], 0.2 * np.loadtxt(file, delimiter=",")[:, 1])
    assert (played.target[:, 1] == 0.5).all()
    assert result["mse"] == pytest.approx(played.mse)


def test_a_bad_file_moves_nothing_and_a_far_start_gets_a_lead_in(start, stream, cli):
    stack = start("rc", edit={"sensor.0.max_rate": 0.25})
    stack.client.arm()
    good = "time,y1,y2\n" + "".join(f"{k},2,0\n" for k in range(30))
    for bad in ("30,oops,0", "3,2,0", "30,2.6,0"):
        Path("bad.csv").write_text(good + bad)
        assert "line 32" in stream("bad.csv", status=2)["error"]
    assert "line 32" in cli("stream", "-", stdin=good + "30,2.6,0", status=2).stderr
    assert stack.client.status()["targets"] == {"y1": None, "y2": None}

    Path("far.csv").write_text(good + "29,2,0\n")
    result = stream("far.csv", "--plot", "far.html")
    assert result["lead_in_s"] >= 8 and "Lead-in" in result["said"]
    assert "mean square error" in Path("far.html").read_text()
    stack.client.wait(5)
    status = stack.client.status()
    assert (status["mode"], status["targets"]) == ("fallback", {"y1": 2, "y2": 0})
    assert np.nanmax(np.diff(recorded(stack).samples.target[:, 0])) <= 0.0251


def test_planned_references_are_played_as_they_are(start, stream):
    stack = start("rc")
    stack.client.load(build_pid(stack.client.rig))
    stack.client.arm()
    Path("plan.csv").write_text("time,y1,y2,y1_reference,y2_reference\n0,0,0,0.1,0\n1,0,0,0.3,0\n")
    stream("plan.csv")
    stream("plan.csv", "--plan", "none")
    planned, plain = recorded(stack).runs
    np.testing.assert_allclose(planned.reference[:, 0], np.linspace(0.1, 0.3, 11))
    assert not planned.target.any() and not plain.reference.any()


def test_it_waits_for_a_slow_rig_to_come_within_the_band(start, stream):
    client = start("rc", edit={"safety.on_abort": "safe"}).client
    client.arm()
    Path("far.csv").write_text("t,y1,y2\n0,1.5,0\n5,1.5,0\n")
    result = stream("far.csv", "--band", "0.1")
    assert result["waited_s"] > 0 and result["max_error"]["y1"] < 0.1
    assert client.status()["mode"] == "fallback"
    error = stream("far.csv", "--band", "1e-9", "--band-timeout", "5", status=1)["error"]
    assert "--band-timeout" in error
    client.wait(5)
    assert client.status()["mode"] == "safe"


def test_at_wall_clock_pace_it_pauses_for_the_band_and_by_order_and_is_replaced(start, stream):
    quick = {"rate_hz": 50, "sensor.0.max_rate": 50.0, "sensor.1.max_rate": 50.0}
    stack = start("rc", edit=quick, lock_step=False)
    stack.client.arm()
    Path("jump.csv").write_text("t,y1,y2\n0,0,0\n0.1,0,0.4\n0.4,0,0.4\n")
    assert stream("jump.csv", "--band", "0.3", "--between", "steps")["waited_s"] > 0

    with background("jump.csv", "--repeat", "forever") as first:
        stack.wait_until(lambda status: status["stream"] and status["stream"]["played"])
        assert "--replace" in stream("jump.csv", status=1)["error"]
        stream("--pause")
        stack.client.wait(0.15)
        played = stack.client.status()["stream"]["played"]
        stack.client.wait(0.15)
        assert stack.client.status()["stream"]["played"] == played
        stream("--resume")
        stack.wait_until(lambda status: status["stream"]["played"] > played)
        stream("--signal", "step", "--amplitude", "y1=0.1", "--for", "0.2", "--replace")
        assert first.wait(20) == 1 and "replaced" in first.stderr.read()
    assert "No trajectory" in stream("--abort", status=1)["error"]


def test_a_pipe_that_stalls_runs_dry_and_is_aborted(start):
    stack = start("rc", edit={"safety.on_abort": "safe"}, lock_step=False)
    stack.client.arm()
    with background("-", "--buffer", "0.5") as command:
        command.stdin.write("t,y1,y2\n" + "".join(f"{k / 10},0,0\n" for k in range(10)))
        command.stdin.flush()
        assert command.wait(30) == 1 and "ran dry" in command.stderr.read()
    stack.wait_until(lambda status: status["mode"] == "safe")


def test_an_endless_pipe_plays_until_the_command_is_interrupted(start):
    stack = start("rc")
    stack.client.arm()
    with background("-") as command:
        command.stdin.write("t y1 y2\n")
        command.stdin.write("".join(f"{second} 0.5 0\n" for second in range(20)))
        command.stdin.flush()
        stack.wait_until(lambda status: status["stream"] and status["stream"]["played"])
        command.send_signal(signal.SIGINT)
        assert command.wait(20) == 130 and "Interrupted" in command.stderr.read()
    stack.wait_until(lambda status: not status["stream"])
    stack.client.wait(5)
    assert stack.client.status()["mode"] == "fallback"
