"""Each test here makes one field fault happen, through the real daemon and the simulated device."""

import pytest

from looprig_models.pid import build_pid


@pytest.fixture
def running(start):
    """Like `start`, but traced, armed and settled at its set-points under the host's PID."""

    def start_running(preset="rc", *sim_options, **options):
        stack = start(preset, "--trace", "trace.csv", *sim_options, **options)
        client = stack.client
        client.load(build_pid(client.rig))
        client.arm()
        client.set({"y1": 1.0, "y2": -1.0} if preset == "rc" else {"angle": 0.2})
        client.wait((20 if preset == "rc" else 2) if options.get("lock_step", True) else 0.5)
        stack.wait_until(lambda status: status["mode"] == "control")
        return stack

    return start_running


@pytest.fixture
def patch_children(tmp_path, monkeypatch):
    """Runs this code at the start of every Python process that the test starts."""

    def patch(code):
        (tmp_path / "patch").mkdir()
        (tmp_path / "patch/sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "patch"))

    return patch
