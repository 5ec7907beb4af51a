import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from looprig.cli import main
from looprig.simulator.stack import Stack
from tests.rigs import write_preset

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test sees the user's rigs, or another test's."""
    with tempfile.TemporaryDirectory(prefix="rig") as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
        monkeypatch.chdir(tmp_path)
        yield


@pytest.fixture
def start(tmp_path):
    """start("rc", edit=..., lock_step=...) writes rig.toml, and runs a simulator and a daemon."""
    with contextlib.ExitStack() as stacks:

        def start_stack(preset, *sim_options, edit=None, lock_step=True):
            path = write_preset(preset, tmp_path / "rig.toml", edit)
            return stacks.enter_context(Stack(path, *sim_options, lock_step=lock_step))

        yield start_stack


@pytest.fixture
def cli():
    """Runs `looprig` as a process, and checks its exit status. With --json, returns the object."""

    def run(*words, status=0, stdin=None):
        command = [sys.executable, "-m", "looprig", *map(str, words)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=280)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return json.loads(result.stdout) if "--json" in words and not status else result

    return run


@pytest.fixture
def looprig(capsys):
    """Runs a command in this process, which is quicker than `cli`. Returns its JSON object.

    `looprig.said` is what the last one wrote to standard error.
    """

    def run(*words, status=0):
        capsys.readouterr()
        returned = main.run([*map(str, words), "--json"])
        output, run.said = capsys.readouterr()
        assert returned == status, run.said
        return json.loads(output or "null")

    return run


@pytest.fixture
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("other people's sample files are not part of this repository")
    return folder
