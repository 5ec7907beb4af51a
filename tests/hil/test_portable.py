"""The client and the offline tools on a system without POSIX, as Windows is."""

import subprocess
import sys

from looprig.cli.main import run
from looprig_protocol.keys import Keyring
from looprig_protocol.paths import RigPaths
from tests.network import free_ports

# Libraries have their own ways on Windows, so only looprig's own code is denied the modules.
WITHOUT_POSIX = """
import builtins, os, select, signal, socket, sys
import matplotlib.figure, onnxruntime, scipy.signal, subprocess, tempfile, zmq
POSIX = {"fcntl", "termios", "resource", "tty", "pty", "pwd", "grp", "curses", "syslog"}
real_import = builtins.__import__
def guarded(name, globals=None, *rest, **named):
    if name in POSIX and (globals or {}).get("__name__", "").startswith("looprig"):
        raise ModuleNotFoundError(name)
    return real_import(name, globals, *rest, **named)
builtins.__import__ = guarded
for module, names in {
    os: "getuid geteuid getgid chown fork setsid killpg openpty uname sched_setscheduler mkfifo "
        "sched_getaffinity O_NONBLOCK O_NOCTTY pread nice",
    signal: "SIGKILL SIGSTOP SIGCONT SIGHUP SIGPIPE SIGALRM SIGWINCH alarm setitimer",
    socket: "AF_UNIX MSG_DONTWAIT",
    select: "poll epoll",
}.items():
    for name in names.split():
        if hasattr(module, name):
            delattr(module, name)
import numpy, looprig
from looprig.cli.main import Parser, add_command, command_files, run
for name in looprig.__all__:
    getattr(looprig, name)
for name, file in command_files().items():
    if name not in ("sim", "daemon", "inject", "flash", "demo"):
        add_command(Parser(), file)
for line in sys.argv[1:]:
    assert run(line.split()) == 0, line
"""


def test_a_laptop_needs_nothing_of_posix(start, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    port = free_ports()
    start("rc", edit={"remote.address": "127.0.0.1", "remote.port": port})
    run(["keys", "allow", "ada", Keyring.of_user().identity().public])
    rig_key = Keyring(RigPaths("rc").keys).identity().public
    (laptop := tmp_path / "laptop").mkdir()
    (laptop / "path.csv").write_text("t,y1,y2\n0,0,0\n5,0.5,0.2\n10,0.5,0.2\n")
    there = f"--connect 127.0.0.1:{port}"
    lines = [
        f"keys trust 127.0.0.1:{port} {rig_key}",
        "init rc -o copy.toml",
        "build pid --rig copy.toml -o pid.onnx",
        f"doctor {there}",
        f"load pid.onnx {there}",
        f"arm {there}",
        f"stream path.csv {there}",
        f"stop {there}",
    ]
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, *lines], cwd=laptop, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
