"""Who can reach the local socket, and how a client fails when the daemon does."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from looprig import LooprigError
from looprig.client.routes import NoDaemon
from looprig_protocol import paths
from looprig_protocol.paths import RigPaths
from tests.rigs import write_preset

STRANGER, SERVICE_GROUP = 54321, 54322
# It imports first, as the other user may not be able to read this checkout.
AS_ANOTHER_USER = """
import os, socket, sys
from pathlib import Path
from looprig import Client, LooprigError
from looprig_protocol import paths
uid, gid, system = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
paths.SYSTEM_RUNTIME, paths.SYSTEM_STATE = system / "run/looprig", system / "lib/looprig"
client = Client()
os.setgroups([]), os.setgid(gid), os.setuid(uid)
for attempt in (client.subscribe, lambda: client.status()["mode"]):
    try:
        print(attempt())
    except LooprigError as error:
        print(error)
print(os.access(paths.RigPaths("rc").recordings, os.R_OK | os.X_OK))
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a second user")


def as_another_user(gid, system="/nonexistent"):
    command = [sys.executable, "-c", AS_ANOTHER_USER, str(STRANGER), str(gid), str(system)]
    return subprocess.check_output(command, text=True).splitlines()


@pytest.fixture
def open_folder(monkeypatch):
    """The daemon's folders are in a place that anyone may enter, so only its own care guards."""
    with tempfile.TemporaryDirectory(prefix="open") as name:
        (folder := Path(name)).chmod(0o755)
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder / "run"))
        monkeypatch.setenv("XDG_STATE_HOME", str(folder / "lib"))
        for kind in ("run", "lib"):
            (folder / kind).mkdir()
            (folder / kind).chmod(0o755)
        yield folder


@needs_root
def test_another_user_is_kept_out_even_from_the_same_group(open_folder, start):
    umask = os.umask(0)
    try:
        start("rc").wait_until(lambda status: status["recording"]["file"])
    finally:
        os.umask(umask)
    telemetry, command, reads_recordings = as_another_user(os.getgid())
    assert "No permission" in telemetry and "another user's" in command
    assert reads_recordings == "False"


@needs_root
def test_the_group_of_a_system_service_finds_its_socket_and_recordings(
    open_folder, start, monkeypatch
):
    start("rc").wait_until(lambda status: status["recording"]["file"])
    # As systemd makes them, and as the daemon's files are when it runs in that group.
    for kind in ("run", "lib"):
        (open_folder / kind / "looprig").chmod(0o755)
        (folder := open_folder / kind / "looprig/rc").chmod(0o750)
        for path in (folder, *folder.iterdir()):
            os.chown(path, -1, SERVICE_GROUP)
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    monkeypatch.delenv("XDG_STATE_HOME")
    assert as_another_user(SERVICE_GROUP, open_folder)[1:] == ["safe", "True"]
    _, refusal, reads_recordings = as_another_user(STRANGER, open_folder)
    assert "usermod -aG looprig" in refusal and reads_recordings == "False"


def test_a_private_runtime_folder_never_leads_to_the_system_service(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "SYSTEM_UNITS", tmp_path)
    (tmp_path / "looprig@only-a-test.service.d").mkdir()
    assert not RigPaths("only-a-test").of_system_service
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    assert RigPaths("only-a-test").recordings.is_relative_to(paths.SYSTEM_STATE)
    assert not RigPaths("only-a-test", own=True).of_system_service


def test_a_daemon_that_dies_fails_its_clients_at_once_and_the_next_serves_them(start):
    stack = start("rc", lock_step=False)
    client = stack.client
    threading.Timer(0.3, stack.daemon.kill).start()
    # Only the test's own time limit would end a wait for this time-out.
    with pytest.raises(LooprigError, match="before it answered `wait`"):
        client.request("wait", 3600, ticks=10**6)
    stack.daemon.wait()
    assert RigPaths("rc").command_socket.exists()
    for attempt in (client.arm, client.subscribe):
        with pytest.raises(NoDaemon, match="No daemon is running"):
            attempt()
    stack.start_daemon()
    assert stack.wait_until(lambda status: status["tick"] is not None)["mode"] == "safe"

    stack.daemon.send_signal(signal.SIGSTOP)
    with pytest.raises(LooprigError, match="did not answer `arm`"):
        client.request("arm", 2.0)
    stack.daemon.send_signal(signal.SIGCONT)
    tick = stack.wait_until(lambda status: True)["tick"]
    stack.wait_until(lambda status: status["tick"] > tick + 3)
    assert client.status()["mode"] == "safe"


def test_no_daemon_is_named(cli, tmp_path):
    write_preset("rc", tmp_path / "rig.toml")
    assert "Start one with `looprig daemon`" in cli("status", status=1).stderr
