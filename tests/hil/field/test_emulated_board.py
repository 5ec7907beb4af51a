"""The faults that the board itself must meet, with the Uno's image in place of the native core."""

import numpy as np
import pytest

from looprig import LooprigError
from looprig.simulator.avr.bridge import INSTALL_EMULATOR, has_emulator
from looprig_models.pid import build_pid
from tests.observing import eventually, mode_changes, read_trace
from tests.rigs import require

AVR = ("--engine", "avr")


@pytest.fixture(autouse=True)
def emulator():
    require(has_emulator(), INSTALL_EMULATOR)


def test_a_board_that_reboots_on_open_survives_damage_a_freeze_and_the_daemons_death(running):
    edit = {"delay_ticks": 3, "safety.host_timeout_s": 1.0}
    stack = running("wheel", *AVR, "--reset-on-open", edit=edit)
    stack.inject("corrupt,share=0.2,way=commands,for=0.3")
    run = stack.client.run(np.full(300, 0.2))
    on_time = np.abs(run.applied[4:] - run.command[:-4])[:, 0] < 0.1
    assert (on_time | (np.diff(run.applied[3:, 0]) == 0)).all() and 0.6 < on_time.mean() < 0.95

    stack.inject("delay,seconds=0.6,way=commands,for=0.3")
    stack.client.wait(1.5)
    assert mode_changes(read_trace())[1][-3:] == ["control", "fallback", "control"]
    stack.wait_until(lambda status: status["counters"]["late_commands"] > 0)

    stack.daemon.kill()
    eventually(lambda: read_trace()["mode"][-1] == "fault")
    assert mode_changes(read_trace())[1][-3:] == ["control", "fallback", "fault"]
    assert read_trace()["torque"][-1] == 0


def test_tracking_goes_on_where_the_tick_and_the_count_wrap(start):
    origin = ("--first-tick", str(2**32 - 700), "--first-count", str(2**31 - 200))
    client = start("wheel", *AVR, *origin, edit={"delay_ticks": 3}).client
    client.load(build_pid(client.rig))
    client.arm()
    here = client.status()["sensors"]["angle"]
    run = client.run(here + 0.1 * (1 - np.cos(np.linspace(0, 2 * np.pi, 2000))))
    assert (run.mode[20:] == 2).all() and np.abs(run.error).max() < 0.1


@pytest.mark.parametrize("fault", ["hang", "reset"])
def test_a_hang_or_a_brown_out_releases_the_outputs_and_loses_the_zero(running, fault):
    stack = running("wheel", *AVR, edit={"delay_ticks": 3, "sensor.0.limits": [-3.0, 3.0]})
    stack.inject(fault)
    with pytest.raises(LooprigError, match="was reset"):
        stack.client.wait(1)
    stack.wait_until(lambda status: status["mode"] == "safe")
    assert read_trace()["torque"][-1] == 0
    with pytest.raises(LooprigError, match="looprig zero"):
        stack.client.arm()


def test_a_limit_a_dead_sensor_and_a_wrong_sign_are_each_named(start):
    response = {"actuator": "a2", "time_s": 1.0, "change": 0.1}
    stack = start("rc", *AVR, edit={"sensor.0.limits": [-2.4, 2.4], "sensor.1.response": response})
    for fault, words in (
        ("stuck,sensor=y1,value=2.45", "'y1' went above"),
        ("stuck,sensor=y2", "'y2' did not react"),
        ("reverse,actuator=a2", "wired backwards"),
    ):
        stack.client.arm()
        stack.client.set(y2=1.5)
        stack.inject(f"{fault},for=5")
        stack.client.wait(8)
        assert words in stack.client.status()["fault"]
        stack.client.clear()
