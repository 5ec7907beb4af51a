import os
import signal
import time

import numpy as np
import pytest

from looprig import LooprigError
from looprig_models.pid import build_pid
from tests.observing import (
    eventually,
    mode_changes,
    read_messages,
    read_trace,
    recordings_of,
    unaccounted_ticks,
)

FAST_RC = {"rate_hz": 100}


def largest_step(trace, name, since_s):
    return np.abs(np.diff(trace[name][trace["t"] >= since_s])).max()


def test_after_a_stall_it_resumes_on_the_newest_sample_and_counts_the_gap(running):
    stack = running(edit=FAST_RC, lock_step=False)
    since_s = read_trace()["t"][-1]
    loop = stack.client.status()["processes"]["loop"]
    os.kill(loop, signal.SIGSTOP)
    eventually(lambda: (trace := read_trace())["mode"][-30] == "fallback" == trace["mode"][-1])
    os.kill(loop, signal.SIGCONT)
    stack.wait_until(lambda s: s["counters"]["missed_ticks"] >= 25 and s["mode"] == "control")
    for name in ("a1", "a2"):
        assert largest_step(read_trace(), name, since_s) < 0.05
    stack.close()
    samples, events = read_messages(recordings_of("rc")[-1])
    assert any(event["event"] == "gap" for event in events)
    assert not unaccounted_ticks(samples, events)


def test_a_damaged_command_is_never_applied_and_the_next_is(running):
    stack = running(edit={"safety.hold_s": 2.0})
    stack.inject("corrupt,share=0.2,way=commands")
    run = stack.client.run(np.tile([1.0, -1.0], (500, 1)), excitation=noise(500))
    on_time = np.abs(run.applied[2:] - run.command[:-2]).max(axis=1) < 1e-4
    held = np.abs(run.applied[2:] - run.applied[1:-1]).max(axis=1) == 0
    assert (on_time | held).all() and 0.6 < on_time.mean() < 0.95
    stack.wait_until(lambda status: status["counters"]["damaged_commands"] > 50)


def noise(ticks):
    return np.random.default_rng(0).uniform(-0.05, 0.05, (ticks, 2))


def test_status_and_stop_answer_when_the_board_stops_reading(running):
    edit = {"rate_hz": 1000, "board.model": "native", "safety.host_timeout_s": 600.0}
    stack = running(edit=edit | {"delay_ticks": 5}, lock_step=False)
    stack.inject("deaf,for=7")
    stack.wait_until(lambda status: status["mode"] == "fallback")
    deaf_at = read_trace()["t"][-1]
    with pytest.raises(LooprigError, match="not confirmed the stop"):
        stack.client.stop()
    stack.wait_until(lambda status: status["mode"] == "safe")
    trace = read_trace()
    assert set(trace["mode"][trace["t"] > deaf_at]) == {"fallback", "safe"}


@pytest.mark.parametrize(("bridge", "burst_ticks"), [("uno", 4), ("ftdi", 16)])
def test_bursts_need_a_delay_that_covers_them(start, bridge, burst_ticks):
    edit = {"safety.hold_s": None}
    stack = start("wheel", "--usb", bridge, edit=edit)
    stack.client.wait(0.5)
    with pytest.raises(LooprigError, match=r"Set delay_ticks = (\d+)") as refusal:
        stack.client.load(build_pid(stack.client.rig))
    delay = stack.client.status()["timing"]["needed_delay_ticks"]
    assert f"= {delay} " in str(refusal.value) and burst_ticks <= delay <= burst_ticks + 3
    stack.close()

    client = start("wheel", "--usb", bridge, edit=edit | {"delay_ticks": delay}).client
    client.load(build_pid(client.rig))
    client.arm()
    client.wait(2)
    status = client.status()
    assert status["mode"] == "control"
    assert status["counters"]["late_commands"] == status["counters"]["gaps"] == 0


def test_bursts_that_are_shorter_than_a_tick_need_no_more_delay(start):
    client = start("rc", "--usb", "uno", edit=FAST_RC).client
    client.wait(3)
    assert client.status()["timing"]["needed_delay_ticks"] == 1


def test_after_a_freeze_the_board_falls_back_and_rejects_the_late_commands(running):
    stack = running("wheel")
    stack.inject("freeze,for=0.6")
    stack.client.wait(2)
    stack.inject("delay,seconds=0.6,way=commands,for=0.3")
    stack.client.wait(2)
    status = stack.client.status()
    assert mode_changes(read_trace())[1][-5:] == ["control", "fallback"] * 2 + ["control"]
    assert status["counters"]["late_commands"] >= 300 and status["counters"]["resumes"] == 2
    assert status["sensors"]["angle"] == pytest.approx(0.2, abs=0.01)


def test_counters_that_wrap_change_nothing(start):
    def errors(*options):
        stack = start("wheel", *options, edit={"plant.noise": [0.0, 0.0]})
        client = stack.client
        client.wait(0.01)
        path = (
            client.status()["sensors"]["angle"] + 0.3 * np.sin(np.linspace(0, 2 * np.pi, 1500)) ** 3
        )
        client.arm()
        by_the_board = client.run(path)
        client.load(build_pid(client.rig))
        by_the_host = client.run(path)
        assert not any(client.status()["counters"].values())
        client.unload()
        stack.close()
        return np.concatenate([by_the_board.error, by_the_host.error])

    at_zero = errors()
    # The path goes 780 counts each way, so the count wraps up and then back down.
    for first_tick, first_count in ((2**32 - 700, 2**30), (2**32 - 2200, 2**31 - 200)):
        shifted = errors("--first-tick", str(first_tick), "--first-count", str(first_count))
        np.testing.assert_allclose(shifted, at_zero, atol=0.002)


def test_frames_that_keep_coming_do_not_feed_the_timeout_unless_fresh(running):
    stack = running()
    stack.inject("delay,seconds=2,way=commands")
    stack.client.wait(1)
    silent_from = read_trace()["t"][-1] - 1
    stack.client.wait(10)
    trace = read_trace()
    assert trace["t"][trace["mode"] == "fault"][0] - silent_from == pytest.approx(5, abs=0.4)
    assert "heard nothing" in stack.client.status()["fault"]


def test_the_wall_clock_stepping_changes_nothing(patch_children, running, tmp_path):
    patch_children(
        "import pathlib, time\n"
        f"offset = lambda: float(pathlib.Path({str(tmp_path / 'offset')!r}).read_text() or 0)\n"
        "real = time.time\n"
        "time.time = lambda: real() + offset()\n"
        "time.time_ns = lambda: int(time.time() * 1e9)\n"
    )
    (tmp_path / "offset").write_text("0")
    stack = running(edit={"rate_hz": 100, "safety.hold_s": 1.0}, lock_step=False)
    for offset in ("3600", "-3600"):
        (tmp_path / "offset").write_text(offset)
        time.sleep(0.1)
        assert len(stack.client.run(np.tile([1.0, -1.0], (50, 1)))) == 50
    assert stack.client.status()["mode"] == "control"
    stack.close()
    assert len(recordings_of("rc")) == 1
    assert not unaccounted_ticks(*read_messages(recordings_of("rc")[0]))
