import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from looprig import Client, InputError, LooprigError
from looprig_daemon.supervisor.endpoints import ATTENTION_S
from looprig_protocol.paths import RigPaths
from tests.observing import (
    eventually,
    read_messages,
    read_trace,
    recordings_of,
    unaccounted_ticks,
)
from tests.soak import resident_mb


def test_a_frozen_subscriber_affects_no_one(running):
    stack = running()
    with Client() as frozen, Client() as lively:
        stuck = frozen.connection.subscribe("samples")
        batches = lively.subscribe(timeout_s=20)
        eventually(lambda: stack.client.wait(0.1) or stuck.poll(100))
        time.sleep(0.3)
        stack.client.wait(1)
        ticks, before = next(batches)["tick"], resident_mb(stack.daemon.pid)
        for _ in range(1500):
            stack.client.wait(0.1)
            ticks += next(batches)["tick"]
        assert stuck.poll(0)
    assert ticks == list(range(ticks[0], ticks[0] + len(ticks)))
    assert resident_mb(stack.daemon.pid) - before < 20


def test_a_slow_rig_that_was_left_alone_shows_each_tick_to_a_new_subscriber(start):
    client = start("rc", lock_step=False).client
    time.sleep(ATTENTION_S + 1)
    ticks, single_ticks = [], 0
    for batch in client.subscribe(timeout_s=20):
        ticks += batch["tick"]
        single_ticks = single_ticks + 1 if len(batch["tick"]) == 1 else 0
        if single_ticks == 5 or len(ticks) > 200:
            break
    assert single_ticks == 5
    assert ticks == list(range(ticks[0], ticks[0] + len(ticks)))


def test_two_hundred_one_shot_commands_are_each_acknowledged(running):
    stack = running()
    for number in range(200):
        with Client() as client:
            client.set(y1=number / 200)
    stack.client.wait(0.2)
    assert stack.client.status()["targets"]["y1"] == 199 / 200


def test_a_bad_request_gets_an_error_and_the_loop_runs_on(running):
    stack = running()
    stream = stack.client.request("begin")["stream"]
    requests = [
        b"",
        b"\x81\xa7command",
        b"\x91" * 100_000,
        {"command": "explode"},
        {"command": "set", "values": {"y1": "high"}},
        {"command": "set", "values": {"y3": 1}},
        {"command": "set", "values": {"y1": 99}},
        {"command": "wait", "ticks": -1},
        {"command": "status", "extra": 1},
        {"command": "download", "name": "../state.json"},
        {"command": "feed", "stream": stream, "rows": bytes(12)},
        {"command": "feed", "stream": stream, "rows": bytes(32 * 10_000)},
        {"command": "feed", "stream": stream, "rows": bytes(5 * 2**20)},
        {"command": "feed", "stream": stream, "rows": np.full(4, np.nan).tobytes()},
        {"command": "feed", "stream": stream, "rows": np.full(4, 2.6).tobytes()},
    ]
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.rcvtimeo = 30_000
        socket.connect(f"ipc://{RigPaths('rc').command_socket}")
        for request in requests:
            socket.send(request if isinstance(request, bytes) else msgpack.packb(request))
            reply = msgpack.unpackb(socket.recv())
            assert not reply["ok"] and reply["bad_input"], reply
    stack.client.abort()
    stack.client.wait(1)
    assert stack.client.status()["mode"] == "control"


def test_a_distant_start_gets_a_rate_limited_lead_in(running, cli):
    stack = running(edit={"sensor.0.max_rate": 0.5})
    Path("far.csv").write_text("time,y1,y2\n0,-1,-1\n2,-1,-1\n")
    assert "lead" in cli("stream", "far.csv").stderr.lower()
    stack.close()
    samples, _ = read_messages(recordings_of("rc")[0])
    targets = [sample["target"]["y1"] for sample in samples if "target" in sample]
    assert targets[-1] == -1 and np.abs(np.diff(targets)).max() <= 0.0501


@pytest.mark.parametrize(
    ("rows", "words"),
    [("1,oops,0", "oops"), ("-1,0,0", "-1"), ("1,2.7,0", "2.7")],
)
def test_a_bad_trajectory_is_refused_before_anything_moves(running, cli, rows, words):
    stack = running()
    tick = stack.client.status()["tick"]
    Path("bad.csv").write_text(f"time,y1,y2\n0,0,0\n0.5,0,0\n0.5,0,0\n{rows}\n2,0,0\n")
    message = cli("stream", "bad.csv", status=2).stderr
    assert "line 5" in message.lower() and words in message
    assert stack.client.status()["tick"] == tick


def test_a_trajectory_that_ends_in_motion_stops_smoothly_and_holds_its_last_value(running):
    stack = running("wheel")
    stack.client.run(0.2 + 0.25 * (np.arange(1001) / 1000) ** 2)
    stack.client.wait(2)
    assert stack.client.status()["mode"] == "control"
    stack.close()
    samples, _ = read_messages(recordings_of("wheel")[0])
    targets = np.array([sample["target"]["angle"] for sample in samples[-2500:-2]])
    assert targets[-1] == pytest.approx(0.45) and np.abs(np.diff(targets, 2)).max() < 30e-6


def test_the_rig_file_says_what_follows_an_end_and_how_long_the_rig_may_be_armed(start):
    client = start("rc", edit={"safety.on_end": "safe", "safety.max_armed_s": 30.0}).client
    client.arm()
    client.run(np.zeros((10, 2)))
    client.wait(1)
    assert client.status()["mode"] == "safe"
    client.arm()
    client.wait(29)
    assert client.status()["mode"] == "fallback"
    client.wait(2)
    assert client.status()["mode"] == "safe" and "max_armed_s" in client.status()["problem"]


HEATER = {"actuator.0.safe": -0.5, "actuator.1.safe": -0.5}


@pytest.mark.parametrize(
    ("number", "edit", "outcome"),
    [(signal.SIGINT, {}, "control"), (signal.SIGKILL, HEATER, "safe")],
)
def test_a_stream_whose_sender_is_ended_is_aborted(running, number, edit, outcome):
    stack = running(edit=edit | {"safety.hold_s": 1.0}, lock_step=False)
    Path("long.csv").write_text("time,y1,y2\n0,-1,-1\n1000,1,1\n")
    command = [sys.executable, "-m", "looprig", "stream", "long.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sender:
        stack.wait_until(lambda status: status["stream"] and status["stream"]["received"])
        sender.send_signal(number)
        assert "Traceback" not in sender.communicate()[1]
    stack.wait_until(lambda status: not status["stream"] and status["mode"] == outcome)


def test_a_stream_that_runs_dry_is_aborted(running):
    def starving():
        yield np.tile([1.0, -1.0], (3, 1))
        time.sleep(30)

    client = running(edit={"safety.hold_s": 1.0}, lock_step=False).client
    with pytest.raises(LooprigError, match="ran dry"):
        client.stream(starving()).result()
    assert client.status()["mode"] == "control"


def test_there_is_one_stream_at_a_time_and_stop_from_anyone_wins(running):
    stack = running()
    playing = iter(stack.client.stream([np.zeros((100_000, 2))]))
    next(playing)
    with Client() as other:
        with pytest.raises(LooprigError, match="Another stream"):
            other.run(np.zeros((5, 2)))
        with pytest.raises(LooprigError, match="playing"):
            other.set(y1=0)
        with pytest.raises(InputError, match="outside its limits"):
            other.run(np.full((5, 2), 3.0))
        other.stop()
    with pytest.raises(LooprigError, match="stopped"):
        list(playing)
    stack.client.wait(0.5)
    assert read_trace()["mode"][-1] == "safe"


def test_a_stream_can_be_paused_and_replaced(running):
    stack = running()
    playing = iter(stack.client.stream([np.tile(np.linspace(0, 1, 30_000)[:, None], 2)]))
    rows = [next(playing)]
    with Client() as other:
        other.pause()
        other.wait(0.5)
        played = other.status()["stream"]["played"]
        other.wait(5)
        assert other.status()["stream"]["played"] == played
        other.resume()
        rows += [next(playing) for _ in range(3)]
        assert len(other.stream([np.zeros((10, 2))], replace=True).result()) == 10
    with pytest.raises(LooprigError, match="replaced"):
        rows.extend(playing)
    steps = np.diff(np.concatenate([each.target[:, 0] for each in rows]))
    np.testing.assert_allclose(steps, 1 / 29_999)


def test_control_goes_on_when_the_disk_fills(running):
    stack = running()
    resource.prlimit(stack.daemon.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    stack.client.wait(20)
    status = stack.wait_until(lambda status: status["recording"]["unrecorded_ticks"] >= 200)
    assert status["mode"] == "control" and "has stopped" in status["recording"]["problem"]
    stack.client.stop()
    assert "not being stored" in stack.wait_until(lambda status: status["problem"])["problem"]
    resource.prlimit(stack.daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    stack.wait_until(lambda status: not status["recording"]["problem"])


def test_below_the_floor_of_free_space_it_starts_and_deletes_nothing(start, cli):
    old = RigPaths("rc").recordings / "old.mcap"
    old.parent.mkdir(parents=True)
    old.write_bytes(b"precious")
    stack = start("rc", edit={"recording.min_free_mb": 1e12})
    stack.client.arm()
    stack.wait_until(lambda status: status["recording"]["problem"])
    assert "Recording has stopped" in cli("status").stdout and "has stopped" in stack.log
    assert recordings_of("rc") == [old]


def test_a_write_that_blocks_loses_nothing(patch_children, running):
    patch_children(
        "import mcap.writer, time\n"
        "flush = mcap.writer.Writer.flush\n"
        "mcap.writer.Writer.flush = lambda self: (time.sleep(2), flush(self))\n"
    )
    stack = running(edit={"rate_hz": 100, "safety.hold_s": 1.0}, lock_step=False)
    stack.client.wait(2.5)
    status = stack.client.status()
    assert status["mode"] == "control" and not status["counters"]["resumes"]
    stack.close()
    samples, events = read_messages(recordings_of("rc")[0])
    assert samples[-1]["tick"] >= status["tick"] and not unaccounted_ticks(samples, events)


def test_a_run_can_be_read_as_soon_as_it_has_ended(patch_children, running):
    patch_children(
        "import mcap.writer, time\n"
        "flush = mcap.writer.Writer.flush\n"
        "mcap.writer.Writer.flush = lambda self: (time.sleep(0.2), flush(self))\n"
        "import looprig_daemon.recorder.recorder as recorder\n"
        "recorder.PATIENCE_S = 30\n"
    )
    run = running().client.run(np.zeros((50, 2)))
    assert read_messages(recordings_of("rc")[0])[0][-1]["tick"] >= run.tick[-1]


def test_recordings_rotate_and_are_pruned_only_when_asked(running):
    stack = running(edit={"recording.rotate_mb": 0.01})
    eventually(lambda: stack.client.wait(30) or len(recordings_of("rc")) >= 3)
    stack.close()
    files = recordings_of("rc")
    ticks = [sample["tick"] for file in files for sample in read_messages(file)[0]]
    assert ticks == list(range(len(ticks)))
    running(edit={"recording.keep_mb": 0.001}).close()
    assert not files[0].exists()
