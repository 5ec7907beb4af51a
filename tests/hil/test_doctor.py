"""`looprig doctor`, with and without a daemon."""

import json
import os
import time

import numpy as np
import pytest
import serial

from looprig.client.routes import NoDaemon
from looprig.doctor import Examination, examine
from looprig.doctor.delay import recommend
from looprig.doctor.port import check_permissions
from looprig.simulator.stack import Stack
from looprig.simulator.terminal import Terminal
from looprig_models.pid import build_pid
from tests.rigs import preset_rig, write_preset


def verdicts(found):
    return {each.topic: each.verdict for each in found.findings}


@pytest.mark.parametrize(("bridge", "burst_ticks"), [("uno", 4), ("ftdi", 16)])
def test_the_recommended_delay_works_through_usb_bursts(start, tmp_path, bridge, burst_ticks):
    client = start("wheel", "--usb", bridge, edit={"safety.hold_s": None}).client
    found = examine(seconds=1)
    assert verdicts(found)["delay"] == "failed"
    assert burst_ticks <= found.delay_ticks <= burst_ticks + 3

    write_preset("wheel", tmp_path / "rig.toml", {"delay_ticks": found.delay_ticks})
    assert verdicts(examine(seconds=0.1))["daemon"] == "warning"
    client.reload()
    assert verdicts(examine(seconds=1))["delay"] == "ok"
    client.load(build_pid(client.rig))
    client.arm()
    late_before = client.status()["counters"]["late_commands"]
    run = client.run(0.1 * (1 - np.cos(np.arange(2000) / 2000 * np.pi)))
    assert (run.mode[100:] == 2).all()
    assert client.status()["counters"]["late_commands"] == late_before


def test_with_no_daemon_it_measures_by_itself_and_never_arms(tmp_path, cli):
    rig = write_preset("rc", tmp_path / "rig.toml", {"safety.arm_at_start": True})
    stack = Stack(rig, "--trace", "trace.csv", "--usb", "ftdi", lock_step=False)
    try:
        stack.start_sim()
        while not (tmp_path / "rc.tty").exists():
            time.sleep(0.02)
        found = cli("doctor", "--for", "1", "--json")
        with pytest.raises(NoDaemon):
            stack.client.status()
    finally:
        stack.close()
    assert found["ok"] and found["delay_ticks"] == 1
    assert 0 < found["round_trip_ms"]["median"] <= found["round_trip_ms"]["longest"]
    modes = {line.split(",")[1] for line in (tmp_path / "trace.csv").read_text().splitlines()[1:]}
    assert modes == {"safe"}


def test_a_missing_port_fails_with_the_mend(tmp_path, cli):
    write_preset("rc", tmp_path / "rig.toml")
    found = json.loads(cli("doctor", "--json", status=1).stdout)
    assert found["findings"][-1]["topic"] == "port" and not found["ok"]
    (tmp_path / "rc.tty").write_text("")
    assert "not a serial device" in examine().failures[0]


def test_a_silent_device_and_a_busy_port_are_named(tmp_path):
    write_preset("rc", tmp_path / "rig.toml")
    terminal = Terminal(tmp_path / "rc.tty")
    try:
        with serial.Serial(str(terminal.link), exclusive=True):
            assert f"process {os.getpid()}" in examine().failures[0]
        assert "looprig flash" in examine().failures[0]
        write_preset("rc", tmp_path / "rig.toml", {"safety.host_timeout_s": float("inf")})
        assert "left alone" in examine().findings[-1].text
    finally:
        terminal.close()


def test_a_closed_port_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    (port := tmp_path / "port").touch(0o600)
    assert not check_permissions(found := Examination(), port)
    assert "udev rule" in found.failures[0]


@pytest.mark.parametrize(
    ("ages", "present", "verdict", "recommended"),
    [
        ({0: 1000}, 0, "ok", 1),
        ({0: 995, 90: 5}, 1, "ok", 1),
        ({0: 900, 1: 100}, 1, "warning", 3),
        ({4: 250}, 4, "failed", 6),
        ({4: 250}, 5, "ok", 5),
        ({4: 250}, 9, "ok", 6),
        ({80: 60}, 31, "failed", None),
    ],
)
def test_rare_stalls_do_not_count_and_bursts_do(ages, present, verdict, recommended):
    found = Examination(answer_age_ticks=ages)
    recommend(found, preset_rig("wheel", {"delay_ticks": present}))
    assert (verdicts(found)["delay"], found.delay_ticks) == (verdict, recommended)
