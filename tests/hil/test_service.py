"""The service's files, staged under scratch roots, and the daemon's side of the bargain."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from looprig.cli.main import run
from looprig.commands.service import check_idle
from looprig.simulator.stack import Stack
from looprig_daemon import realtime
from looprig_daemon.service import account, units
from looprig_daemon.service.plan import Scope, installation, removal
from looprig_protocol.errors import InputError, LooprigError
from tests.rigs import require, write_preset

AWKWARD = 'my rigs/100% $HOME ${x} "it\'s" \\n;'


@pytest.fixture
def service(tmp_path, monkeypatch, capsys):
    """Always under a scratch root."""
    monkeypatch.setenv("XDG_CONFIG_HOME", "/config")
    monkeypatch.delenv("SUDO_USER", raising=False)
    write_preset("rc", tmp_path / "rig.toml")

    def command(*words, status=0):
        assert run(["service", *map(str, words), "--root", "root", "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return command


def staged():
    return sorted(path.name for path in Path("root").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("scope", "folder"), [("--system", "etc/systemd/system"), ("--user", "config/systemd/user")]
)
def test_systemd_accepts_the_unit_and_reads_an_awkward_path_as_text(
    service, tmp_path, scope, folder
):
    require(shutil.which("systemd-analyze"), "sudo apt-get install systemd")
    (tmp_path / AWKWARD).mkdir(parents=True)
    rig = write_preset("rc", tmp_path / AWKWARD / "rig.toml")
    service("install", scope, "--rig", rig)

    def verify(level):
        extra = {"SYSTEMD_UNIT_PATH": f"{tmp_path}/root/{folder}:", "SYSTEMD_LOG_LEVEL": level}
        command = ["systemd-analyze", "verify", "--man=no", "looprig@rc.service"]
        result = subprocess.run(command, env=os.environ | extra, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    assert "looprig" not in verify("warning")
    # The dump quotes as a shell does. `$$` becomes `$` only when the command starts.
    line = next(line for line in verify("debug").splitlines() if "-m looprig daemon" in line)
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line.partition(': ')[2]}"])
    assert words.decode().splitlines()[-1] == str(rig).replace("$", "$$")


def test_the_system_unit_is_not_root_and_has_the_rights_that_the_loop_asks_for(service):
    text = "\n".join(service("install", "--system", "--dry-run")["files"].values())
    assert f"LimitRTPRIO={realtime.LOOP_PRIORITY}\n" in text and "LimitMEMLOCK=infinity" in text
    assert "\nUser=" in text and "User=root" not in text
    assert not staged()
    assert (
        "never runs as root" in service("install", "--system", "--account=root", status=2)["error"]
    )


def test_systemd_can_make_the_account(service):
    require(shutil.which("systemd-sysusers"), "sudo apt-get install systemd")
    service("install", "--system")
    command = ["systemd-sysusers", "--dry-run", f"--root={Path('root').absolute()}"]
    assert (
        "Creating user 'looprig'" in subprocess.run(command, capture_output=True, text=True).stderr
    )


def test_shared_files_go_with_the_last_rig_and_a_users_own_stay(service, tmp_path):
    other = write_preset("wheel", tmp_path / "wheel.toml")
    for rig in ("rig.toml", "rig.toml", other):
        service("install", "--system", "--rig", rig)
    Path("root/etc/systemd/system/looprig@rc.service.d/override.conf").write_text("[Service]\n")
    service("uninstall", "--system")
    assert "looprig@.service" in staged()
    service("uninstall", "--system", "--rig", other)
    assert staged() == ["override.conf"]
    assert "no service 'rc'" in service("uninstall", "--system", status=2)["error"]


def test_nothing_is_replaced_unasked(service, tmp_path):
    service("install", "--user")
    twin = write_preset("rc", tmp_path / "twin.toml")
    assert "another rig file" in service("install", "--user", "--rig", twin, status=2)["error"]
    Path("root/config/systemd/user/looprig@.service").write_text("[Service]\n")
    assert "by hand" in service("install", "--user", status=2)["error"]
    service("install", "--user", "--rig", twin, "--force")


def test_a_live_plan_starts_the_service_last_and_stops_it_first(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    plan = installation(Scope(system=False), "rc", tmp_path / "rig.toml", [], force=False)
    verbs = [command[2] for command in plan.after if command[0] == "systemctl"]
    assert verbs == ["daemon-reload", "enable", "restart"]
    plan.after.clear()
    plan.carry_out()
    assert removal(Scope(system=False), "rc").before[0][2:] == [
        "disable",
        "--now",
        "looprig@rc.service",
    ]


def test_what_systemd_could_not_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="control character"):
        units.drop_in(Path(sys.executable), Path("/a\nExecStartPre=/b"), [])
    with pytest.raises(InputError, match="plainer path"):
        units.drop_in(Path('/a"b/python'), Path("/rig.toml"), [])
    (tmp_path / "rig.toml").touch()
    tmp_path.chmod(0o700)
    assert (tmp_path / "rig.toml").is_relative_to(
        account.first_closed("looprig", tmp_path / "rig.toml")
    )
    assert account.first_closed("looprig", Path("/bin/sh")) is None


def test_the_watchdog_is_fed_while_waiting_for_a_board_but_not_for_a_hung_loop(
    tmp_path, monkeypatch
):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := f"{os.environ['XDG_RUNTIME_DIR']}/notify")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        monkeypatch.setenv("JOURNAL_STREAM", "1:1")
        stack = Stack(write_preset("rc", tmp_path / "rig.toml"))
        try:
            stack.start_daemon()
            assert systemd.recv(999) == b"READY=1"
            for _ in range(2):
                assert systemd.recv(999).startswith(b"WATCHDOG=1\nSTATUS=disconnected Waiting")
            os.kill(stack.client.status()["processes"]["loop"], signal.SIGSTOP)
            stack.client.status()  # By its reply, the loop's last report has been passed on.
            while select.select([systemd], [], [], 0.1)[0]:
                systemd.recv(999)
            assert systemd.recv(999) == b"READY=1"  # Nothing until another loop has started.
            assert "<4>Waiting for" in stack.log and "<3>The loop process hung" in stack.log
            stack.daemon.terminate()
            while systemd.recv(999) != b"STOPPING=1":
                pass
            assert stack.daemon.wait() == 0
        finally:
            stack.close()


def test_a_running_daemon_is_not_displaced_and_an_armed_rig_is_not_interrupted(start, service):
    stack, scope = start("rc"), Scope(system=False, root=Path("root").absolute())
    with pytest.raises(LooprigError, match="already has a daemon"):
        check_idle(stack.rig_path, scope, "rc")
    service("install", "--user")
    check_idle(stack.rig_path, scope, "rc")
    stack.client.arm()
    with pytest.raises(LooprigError, match="armed"):
        check_idle(stack.rig_path, scope, "rc")
