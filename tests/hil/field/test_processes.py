import contextlib
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from looprig import Client, LooprigError
from tests.observing import eventually, mode_changes, read_messages, read_trace, recordings_of

QUICK = {"rate_hz": 100, "safety.host_timeout_s": 1.0, "safety.hold_s": 0.2}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("victims", [["loop"], ["supervisor"], ["loop", "supervisor"]])
def test_a_dead_or_stopped_process_leads_to_fallback_and_safe_values(running, victims, number):
    stack = running(edit=QUICK, lock_step=False)
    processes = stack.client.status()["processes"]
    for victim in victims:
        os.kill(processes[victim], number)
    try:
        eventually(lambda: read_trace()["mode"][-1] in ("safe", "fault"))
        trace = read_trace()
        starts, modes = mode_changes(trace)
        assert modes[-3:-1] == ["control", "fallback"]
        assert 0.7 < trace["t"][starts[-1]] - trace["t"][starts[-2]] <= 1.0
        assert trace["a1"][-1] == trace["a2"][-1] == 0
    finally:
        if number == signal.SIGSTOP and is_alive(processes["loop"]):
            os.kill(processes["loop"], signal.SIGCONT)
    if number == signal.SIGKILL:
        eventually(lambda: not is_alive(processes["loop"]))


def replace_loop(stack):
    os.kill(stack.client.status()["processes"]["loop"], signal.SIGKILL)
    eventually(lambda: stack.client.status()["counters"]["loop_restarts"])


def test_the_fallback_holds_through_a_replaced_loop_and_arm_takes_over_from_it(running):
    stack = running(edit=QUICK | {"safety.host_timeout_s": 600.0}, lock_step=False)
    replace_loop(stack)
    status = stack.wait_until(lambda status: status["mode"] == "fallback" and status["controller"])
    assert "`looprig arm`" in status["problem"]
    with pytest.raises(LooprigError, match="The rig is armed"):
        stack.client.request("detach", seconds=1)
    stack.client.arm()
    assert stack.wait_until(lambda status: status["mode"] == "control")["problem"] is None
    modes = mode_changes(read_trace())[1]
    assert set(modes[modes.index("control") :]) == {"control", "fallback"}


@pytest.mark.parametrize("connected", [False, True])
def test_stop_ends_the_fallback_that_holds_through_a_replaced_loop(running, connected):
    stack = running(edit=QUICK | {"safety.host_timeout_s": 600.0}, lock_step=False)
    replace_loop(stack)
    if connected:
        stack.wait_until(lambda status: status["mode"] == "fallback")
    with contextlib.suppress(LooprigError):  # No board may be connected yet.
        stack.client.stop()
    stack.wait_until(lambda status: status["mode"] == "safe")
    eventually(lambda: read_trace()["mode"][-1] == "safe")


def test_stop_reaches_the_board_although_the_loop_hangs(running):
    stack = running(edit=QUICK | {"safety.host_timeout_s": 600.0}, lock_step=False)
    loop = stack.client.status()["processes"]["loop"]
    os.kill(loop, signal.SIGSTOP)
    stack.client.stop()
    assert not is_alive(loop)
    status = stack.wait_until(lambda status: status["mode"] == "safe" and status["controller"])
    assert status["counters"]["loop_restarts"] == 1
    assert mode_changes(read_trace())[1][-2:] == ["fallback", "safe"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there are no cores to share out")
def test_background_work_keeps_off_the_cores_of_every_loop(start):
    stack = start("rc", lock_step=False)
    replace_loop(stack)
    status = stack.wait_until(lambda status: status["tick"])
    loop, supervisor = (
        os.sched_getaffinity(status["processes"][x]) for x in ("loop", "supervisor")
    )
    everything = os.sched_getaffinity(0)
    assert supervisor < everything
    assert loop == (everything - supervisor if status["realtime"]["priority"] else everything)


def test_a_request_that_waited_out_a_stall_is_not_acted_on(start):
    stack = start("rc")
    stack.daemon.send_signal(signal.SIGSTOP)
    with pytest.raises(LooprigError, match="did not answer"):
        stack.client.request("arm", 2.0)
    stack.daemon.send_signal(signal.SIGCONT)
    stack.wait_until(lambda status: status["mode"] == "safe")
    eventually(lambda: accepts(stack.client.wait, 2))
    assert stack.client.status()["mode"] == "safe"


def accepts(call, *arguments):
    try:
        call(*arguments)
    except LooprigError:
        return False
    return True


def test_a_restart_in_mid_request_fails_it_and_the_next_one_works(start, cli):
    stack = start("rc", lock_step=False)
    threading.Timer(0.3, stack.daemon.kill).start()
    with pytest.raises(LooprigError, match="daemon"):
        stack.client.request("wait", 5.0, ticks=10_000)
    assert "No daemon is running" in cli("status", status=1).stderr
    stack.start_daemon()
    stack.wait_until(lambda status: status["mode"] == "safe")
    stack.client.arm()


def test_a_restart_forgets_neither_a_stop_nor_a_fault(start):
    def restart():
        stack.daemon.terminate()
        stack.daemon.wait()
        stack.inject("reset")
        stack.start_daemon()
        stack.wait_until(lambda status: status["mode"] != "disconnected")
        eventually(lambda: accepts(stack.client.wait, 1))
        return stack.client.status()

    edit = {"safety.arm_at_start": True, "sensor.0.limits": [-1.0, 1.0]}
    stack = start("rc", "--trace", "trace.csv", edit=edit)
    stack.wait_until(lambda status: status["mode"] == "fallback")
    stack.client.stop()
    assert restart()["mode"] == "safe"
    stack.client.wait(10)
    with pytest.raises(LooprigError, match="above its limits"):
        stack.client.drive({"a1": 0.4}, 10)
    status = restart()
    assert status["mode"] == read_trace()["mode"][-1] == "fault" and "'y1'" in status["fault"]
    with pytest.raises(LooprigError, match="looprig clear"):
        stack.client.arm()
    stack.client.clear()
    assert stack.client.status()["mode"] == "safe"


def test_a_rig_with_no_timeout_goes_on_holding_through_a_restart(running):
    stack = running(edit={"safety.host_timeout_s": float("inf")})
    stack.daemon.terminate()
    stack.daemon.wait()
    eventually(lambda: read_trace()["mode"][-1] == "fallback")
    stack.start_daemon()
    stack.wait_until(lambda status: status["controller"] and status["mode"] == "fallback")
    stack.client.wait(5)
    assert stack.client.status()["lock_step"]
    assert mode_changes(read_trace())[1][-2:] == ["control", "fallback"]
    stack.client.arm()
    stack.client.wait(1)
    assert stack.client.status()["mode"] == "control"


def test_a_killed_daemons_recording_holds_all_but_its_last_second(running):
    stack = running()
    last_tick = stack.client.status()["tick"]
    [recording] = eventually(lambda: recordings_of("rc"))
    eventually(lambda: len(read_messages(recording)[0]) > last_tick)
    stack.daemon.kill()
    stack.daemon.wait()
    assert read_messages(recording)[0][-1]["tick"] == last_tick


def test_a_board_reset_is_reported_and_needs_zero_where_position_is_limited(running):
    stack = running("wheel", edit={"sensor.0.limits": [-3.0, 3.0]})
    stack.inject("reset")
    with pytest.raises(LooprigError, match="was reset"):
        stack.client.wait(1)
    status = stack.wait_until(lambda status: status["mode"] == "safe")
    assert "was reset" in status["problem"] and status["counters"]["board_resets"] == 1
    with pytest.raises(LooprigError, match="looprig zero"):
        stack.client.arm()
    stack.client.zero()
    stack.client.arm()
    with Client() as other:
        assert np.isclose(other.status()["sensors"]["angle"], 0, atol=0.02)
