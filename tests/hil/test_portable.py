"""The client and the offline tools on a system without POSIX, as Windows is."""

import subprocess
import sys
from pathlib import Path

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
        raise ModuleNotFoundError(name, name=name)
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
platform, sys.platform = sys.platform, "win32"
import looprig_daemon.cores  # It goes by the platform's name.
sys.platform = platform
import importlib, pkgutil, looprig, looprig_models, looprig_protocol
from looprig.cli.main import run
for name in looprig.__all__:
    getattr(looprig, name)
NEED_POSIX = ("looprig.simulator", "looprig.commands.sim", "looprig.flashing", "looprig.__main__")
for package in (looprig, looprig_models, looprig_protocol):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.startswith(NEED_POSIX):
            try:
                importlib.import_module(module.name)
            except ModuleNotFoundError as error:
                assert error.name not in POSIX, module.name  # Else an extra is not installed.
for line in sys.argv[1:]:
    assert run(line.split()) == 0, line
"""


def test_a_laptop_needs_nothing_of_posix(start, tmp_path):
    port = free_ports()
    stack = start("rc", edit={"remote.address": "127.0.0.1", "remote.port": port})
    recording = stack.wait_until(lambda status: status["recording"]["file"])["recording"]["file"]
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
        f"reload {there}",
        f"recordings --download {Path(recording).stem} -o run.mcap {there}",
        "export run.mcap -o run.csv",
        "plot run.mcap -o run.png",
        "replay run.mcap",
        "inspect path.csv",
    ]
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, *lines], cwd=laptop, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
