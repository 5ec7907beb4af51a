"""`watch` in a real terminal, and the samples for PlotJuggler."""

import re
import shutil
import subprocess
import sys
import time

import msgpack
import numpy as np
import pytest
import zmq

from tests.background import running
from tests.observing import eventually
from tests.rigs import require

MARKUP = "[bold]:fire:[/x]"


@pytest.fixture
def tmux(tmp_path_factory):
    require(shutil.which("tmux"), "apt install tmux")
    socket = tmp_path_factory.mktemp("tmux") / "socket"

    def run(*words):
        # Python's readline exports these two, which would fix the screen's size.
        unsized = ["env", "-u", "COLUMNS", "-u", "LINES"]
        command = [*unsized, "tmux", "-u", "-f", "/dev/null", "-S", socket, *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8").stdout

    yield run
    run("kill-server")


def test_watch_draws_the_rig_and_outlives_its_daemon(start, tmux, cli):
    stack = start("rc", edit={"sensor.0.name": MARKUP, "actuator.0.fallback.sensor": MARKUP})
    tmux("new-session", "-d", "-x", "80", "-y", "24", sys.executable, "-m", "looprig", "watch")

    def shows(text):
        return eventually(lambda: text in (screen := tmux("capture-pane", "-p")) and screen)

    assert MARKUP in shows("SAFE  the actuators are at their safe values")
    stack.client.arm()
    stack.client.set(y2=1.0)
    stack.client.wait(40)
    screen = shows("target 1 ")
    assert "FALLBACK" in screen and "turnaround" in screen and "Ctrl-C" in screen
    eventually(lambda: len(re.findall("[\u2801-\u28ff]", tmux("capture-pane", "-p"))) > 100)
    assert "  fallback  " in cli("watch", "--for", "0.1").stdout

    stack.daemon.terminate()
    stack.daemon.wait()
    shows("UNKNOWN")
    stack.start_daemon()
    tmux("resize-window", "-x", "50", "-y", "12")
    assert "a2" in shows("SAFE")
    tmux("send-keys", "C-c")
    eventually(lambda: not tmux("list-sessions"))


def test_plotjuggler_gets_one_map_for_each_sample(start):
    client = start("wheel").client
    with (
        running("plotjuggler", "--port", "0") as bridge,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        assert bridge["address"].startswith("tcp://127.0.0.1:")
        socket.subscribe("")
        socket.rcvtimeo = 60_000
        socket.connect(bridge["address"])
        eventually(lambda: client.wait(0.001) or socket.poll(0))
        client.arm()
        played = client.run(np.linspace(0, 0.1, 1500))
        received = {}
        while played.tick[-1] not in received:
            [frame] = socket.recv_multipart()
            sample = msgpack.unpackb(frame)
            received[sample["tick"]] = sample
    samples = [received[tick] for tick in played.tick]
    assert [each["sensors"]["angle"] for each in samples] == played.sensors[:, 0].tolist()
    assert [each["target"]["angle"] for each in samples] == played.target[:, 0].tolist()
    np.testing.assert_allclose(np.diff([each["timestamp"] for each in samples]), 1e-3, atol=1e-6)
    assert samples[0]["timestamp"] == pytest.approx(time.time(), abs=600)
