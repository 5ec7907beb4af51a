"""`looprig demo` as a user runs it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def processes_under(folder):
    """Those whose environment names the folder, which all of a demo's children inherit."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"TMPDIR={folder}\0".encode() in (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            pass  # It has ended, or is another user's.
    return found


def test_it_plays_a_users_file_and_keeps_an_earlier_picture(looprig, tmp_path):
    time_s = np.arange(41) / 10
    rows = np.column_stack([time_s, 1 - np.cos(time_s * np.pi / 2)])
    np.savetxt("mine.csv", rows, "%.4f", ",", header="t,wheel", comments="")
    Path("demo-wheel.png").write_text("mine")
    environment = dict(os.environ)
    result = looprig("demo", "wheel", "mine.csv", "--map", "angle=wheel")
    assert 0 < result["mse"]["angle"] < result["baseline"]["mse"]["angle"] / 20
    assert Path("demo-wheel.png").read_text() == "mine"
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "state").exists() and os.environ == environment


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["weel"], "did you mean 'wheel'"),
        (["wheel", "missing.csv"], "missing.csv"),
        (["wheel", "-o", "taken.png"], "--force"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(looprig, words, message):
    Path("taken.png").touch()
    assert message in looprig("demo", *words, status=2)["error"]
    assert "starting" not in looprig.said


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-m", "looprig", "demo", "wheel"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as demo:
        assert any("streaming" in line for line in demo.stderr)
        assert len(processes_under(scratch)) >= 3
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.stderr.read()
    # Python ends by the signal itself if that met an import's `exec`. A shell shows both as 130.
    assert demo.returncode in (130, -signal.SIGINT)
    assert not processes_under(scratch)
    assert not list(scratch.iterdir())
