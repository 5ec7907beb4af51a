import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import msgpack
import pytest

from looprig import LooprigError
from looprig.simulator.native import NativeEngine
from looprig.simulator.stack import Stack
from looprig.simulator.terminal import Terminal
from looprig_daemon.serial_port import PortError, SerialPort
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import encode, frame_payload
from tests.observing import eventually, mode_changes, read_messages, read_trace, recordings_of
from tests.rigs import write_preset


def test_it_connects_to_a_board_that_is_deaf_at_first(start):
    stack = start("rc", "--fault", "drop,for=2")
    assert stack.client.status()["mode"] == "safe"


def test_it_connects_to_a_board_that_is_already_streaming_and_starts_safe(running):
    stack = running(edit={"safety.host_timeout_s": 600.0})
    stack.daemon.kill()
    eventually(lambda: read_trace()["mode"][-1] == "fallback")
    stack.start_daemon()
    status = stack.wait_until(lambda status: status["controller"] and status["mode"] == "safe")
    assert status["controller"]["kind"] == "pid"
    assert mode_changes(read_trace())[1][-3:] == ["control", "fallback", "safe"]


def test_junk_and_frames_of_an_earlier_connection_never_become_samples():
    stack = Stack(write_preset("rc", Path("rig.toml")))
    false_sample = encode(wire.Sample(0, 5, wire.Mode.CONTROL, 0, 0, 0, [65535] * 2, [0] * 2))
    engine, prelude = NativeEngine(2), b"boot\xff\x01" + false_sample[:7] + b"\0" + false_sample

    def board(terminal):
        engine.receive(terminal.read(0.002))
        engine.run(100, [32768, 32768])
        terminal.write(prelude + engine.take_output())

    with fake_device(board), contextlib.closing(stack):
        stack.start_daemon()
        status = stack.wait_until(lambda status: status["counters"]["stale_frames"] > 20)
    samples, _ = read_messages(recordings_of("rc")[-1])
    assert status["counters"]["discarded_frames"] > 0
    assert {sample["sensors"]["y1"] for sample in samples} == {0.0}


def test_a_rate_that_the_baud_cannot_carry_is_refused_with_the_sum(cli):
    write_preset("rc", Path("rig.toml"), {"rate_hz": 1000, "board.baud": 115200})
    message = cli("daemon", status=2).stderr
    assert "115" in message and "byte" in message


def test_a_board_that_is_unplugged_returns_safe(running):
    stack = running()
    stack.inject("unplug,for=0.5")
    with pytest.raises(LooprigError, match="has gone"):
        stack.client.wait(1)
    status = stack.wait_until(lambda status: status["mode"] == "safe")
    assert "not armed" in status["problem"]
    stack.client.wait(5)
    assert mode_changes(read_trace())[1][-2:] == ["control", "safe"]
    stack.client.arm()
    stack.client.wait(1)
    assert stack.client.status()["mode"] == "control"


@contextlib.contextmanager
def fake_device(serve, port="rc.tty"):
    terminal, done = Terminal(Path(port).absolute()), threading.Event()

    def run():
        while not done.is_set():
            serve(terminal)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        terminal.close()


def test_the_error_says_what_else_is_on_the_port():
    answers = {
        "some other device": b"",
        "other firmware": b"Temperature: 21.5\r\n",
        "protocol version 9": frame_payload(msgpack.packb([32, 1, 9, "new", "fields"])),
    }
    with contextlib.ExitStack() as resources:
        stacks = []
        for number, answer in enumerate(answers.values()):
            edit = {"name": f"rig{number}", "board.port": f"port{number}"}
            resources.enter_context(
                fake_device(lambda t, a=answer: t.read(0.05) and t.write(a), f"port{number}")
            )
            stacks.append(Stack(write_preset("rc", Path(f"{number}.toml"), edit)))
            resources.callback(stacks[-1].close)
            stacks[-1].start_daemon()
        for number, (words, stack) in enumerate(zip(answers, stacks, strict=True)):
            status = stack.wait_until(lambda status, words=words: words in status["problem"])
            assert f"port{number}" in status["problem"] and status["mode"] == "disconnected"


def test_a_second_daemon_exits_and_names_the_holder(running, cli):
    stack = running()
    assert f"process {stack.daemon.pid}" in cli("daemon", status=1).stderr
    write_preset("rc", Path("other.toml"), {"name": "other"})
    assert "daemon of the rig 'rc'" in cli("daemon", "--rig", "other.toml", status=1).stderr
    stack.client.wait(2)
    status = stack.client.status()
    assert status["mode"] == "control" and not any(status["counters"].values())


def test_the_daemon_lets_go_of_the_port_for_flashing_unless_armed(running):
    stack = running()
    with pytest.raises(LooprigError, match="armed"):
        stack.client.request("detach", seconds=60)
    stack.client.stop()
    stack.client.request("detach", seconds=60)
    assert stack.client.status()["mode"] == "disconnected"
    stack.client.request("detach", seconds=0)
    stack.wait_until(lambda status: status["mode"] == "safe")


def test_it_waits_for_a_board_and_says_so(cli):
    with contextlib.closing(Stack(write_preset("rc", Path("rig.toml")))) as stack:
        assert "No daemon is running" in cli("status", status=1).stderr
        stack.start_daemon()
        stack.wait_until(lambda status: "Waiting for" in status["problem"])
        assert cli("status", "--json")["mode"] == "disconnected"
        assert "No board is connected" in cli("arm", status=1).stderr
        stack.start_sim()
        stack.wait_until(lambda status: status["mode"] == "safe")
        stack.daemon.send_signal(signal.SIGINT)
        assert stack.daemon.wait() == 0 and "Traceback" not in stack.log


def test_the_link_of_a_killed_simulator_does_not_lead_to_someone_elses_terminal():
    master, slave = os.openpty()
    Path("rc.tty").symlink_to(os.ttyname(slave))
    time.sleep(0.2)
    os.fchmod(slave, 0o620)  # Makes it younger than the link, as a new terminal would be.
    with pytest.raises(PortError, match="Waiting for"):
        SerialPort("rc.tty", 9600)
    Terminal(Path("rc.tty").absolute()).close()
    os.close(master)
    os.close(slave)
