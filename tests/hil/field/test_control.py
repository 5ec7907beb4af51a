import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from looprig import InputError, LooprigError, build_controller
from looprig_models.pid import build_pid
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig import Fallback
from tests.observing import eventually, mode_changes, read_trace
from tests.rigs import preset_rig


def pid_times(rig, factor):
    loops = [each.fallback for each in rig.actuators]
    return build_pid(
        rig,
        [Fallback(sensor=each.sensor, kp=factor * each.kp, ki=factor * each.ki) for each in loops],
    )


def test_hand_overs_are_bumpless_with_a_standing_error(running):
    client = (stack := running()).client
    proportional = [Fallback(sensor="y1", kp=0.1), Fallback(sensor="y2", kp=0.1)]
    client.load(build_pid(client.rig, proportional))
    client.set(y1=0.0, y2=0.0)
    client.wait(20)
    assert abs(client.status()["sensors"]["y1"]) > 0.3
    since_s = read_trace()["t"][-1]
    stack.inject("drop,way=commands,for=4")
    client.wait(4.5)
    client.unload()
    client.wait(0.2)
    trace = read_trace()
    assert mode_changes(trace)[1][-4:] == ["control", "fallback"] * 2
    for name in ("a1", "a2"):
        assert np.abs(np.diff(trace[name][trace["t"] > since_s])).max() < 0.012


@pytest.mark.parametrize("by_the_host", [False, True])
def test_ten_minutes_of_saturation_leave_no_windup(start, by_the_host):
    client = start("rc", edit={"actuator.1.limits": [-0.2, 0.2]}).client
    if by_the_host:
        client.load(build_pid(client.rig))
    client.arm()
    client.set(y2=2.4)
    client.wait(600)
    assert client.status()["actuators"]["a2"] == pytest.approx(0.2, abs=1e-3)
    client.set(y2=0.5)
    client.wait(0.4)
    status = client.status()
    assert status["actuators"]["a2"] < 0.1 and not status["counters"]["controller_faults"]


@pytest.mark.parametrize("place", ["output", "learned", "infinite"])
def test_nan_never_reaches_a_pin_or_the_saved_state(running, place):
    def law(tick):
        count = tick.learned("count", [0.0])
        poison = np.sqrt(20 - count) if place != "infinite" else 1 / (20 - count)
        tick.store("count", count + 1 + (0 * poison if place == "learned" else 0))
        return tick.applied + (
            0 if place == "learned" else 0 * poison if place == "output" else 1e-9 * poison
        )

    client = running().client
    for value in (np.nan, np.inf):
        with pytest.raises(InputError):
            client.set(y1=value)
    client.load(build_controller(client.rig, law))
    client.wait(10)
    status = client.status()
    assert status["mode"] == "fallback" and "finite" in status["problem"]
    assert 20 <= client.learned()["learned.count"][0] <= 21
    assert status["sensors"] == pytest.approx({"y1": 1, "y2": -1}, abs=0.05)


@pytest.mark.parametrize("controlled", [False, True])
def test_a_limit_latches_a_fault_that_is_on_disk_at_once(running, controlled):
    stack = running(edit={"sensor.0.limits": [-2.0, 2.0]})
    if not controlled:
        stack.client.unload()
    stack.inject("stuck,sensor=y1,value=2.4,for=1")
    stack.client.wait(5)
    assert stack.client.status()["mode"] == "fault"
    stored = RigPaths("rc").state / "state.json"
    eventually(lambda: "'y1' went above" in (json.loads(stored.read_text())["fault"] or ""))
    stack.client.stop()
    assert read_trace()["mode"][-1] == stack.client.status()["mode"] == "fault"
    assert read_trace()["a1"][-1] == 0


def test_a_dead_sensor_trips_and_a_plateau_does_not(start):
    response = {"actuator": "a2", "time_s": 3.0, "change": 0.1}
    stack = start("rc", edit={"sensor.1.response": response, "actuator.1.limits": [-0.3, 0.3]})
    stack.client.arm()
    stack.client.set(y2=2.4)
    stack.client.wait(60)
    assert stack.client.status()["mode"] == "fallback"
    stack.inject("stuck,sensor=y2")
    stack.client.set(y2=-1.0)
    stack.client.wait(5)
    assert "'y2' did not react" in stack.client.status()["fault"]


def slow_law(tick):
    values = np.ones((300, 300)) * tick.y[0]
    for _ in range(4):
        values = np.tanh(values @ values)
    return values[0, :1]


def endless(content):
    model, helper, types = onnx.load_model_from_string(content), onnx.helper, onnx.TensorProto
    scalar = helper.make_tensor_value_info
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["on"]), helper.make_node("Neg", ["x"], ["z"])],
        "body",
        [
            scalar("i", types.INT64, []),
            scalar("go", types.BOOL, []),
            scalar("x", types.DOUBLE, [1]),
        ],
        [scalar("on", types.BOOL, []), scalar("z", types.DOUBLE, [1])],
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(True), "ever"))
    del model.graph.node[:]
    model.graph.node.append(helper.make_node("Loop", ["", "ever", "applied"], ["u"], body=body))
    return model.SerializeToString()


def altered(content, change):
    model = onnx.load_model_from_string(content)
    change(model)
    return model.SerializeToString()


def use_external_data(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "rig.toml")
    model.graph.initializer[0].ClearField("raw_data")


def test_a_controller_that_does_not_fit_is_refused_and_the_running_one_is_untouched(running):
    client = running("wheel").client
    before, good = client.status()["controller"], build_pid(client.rig)
    refusals = {
        "rate_hz 500.0 where the rig has 1000": build_pid(preset_rig("wheel", {"rate_hz": 500})),
        "delay_ticks 3 where the rig has 2": build_pid(preset_rig("wheel", {"delay_ticks": 3})),
        r"sensors \['y1', 'y2'\]": build_pid(preset_rig("rc")),
        "too slow": build_controller(client.rig, slow_law),
        "not an ONNX file": Path("rig.toml").read_bytes(),
        "not a looprig controller": altered(good, lambda m: m.ClearField("metadata_props")),
        "external data": altered(good, use_external_data),
        "custom operator": altered(good, lambda m: setattr(m.graph.node[0], "domain", "other")),
        "hung": endless(build_controller(client.rig, lambda tick: tick.applied)),
    }
    for words, content in refusals.items():
        with pytest.raises(InputError, match=words):
            client.load(content)
    client.wait(0.1)
    status = client.status()
    assert status["controller"] == before and status["mode"] == "control"


def test_a_controller_replaces_another_without_a_tick_between(running):
    client = running().client
    client.load(pid_times(client.rig, 0.5))
    client.wait(2)
    trace = read_trace()
    assert mode_changes(trace)[1] == ["safe", "fallback", "control"]
    assert np.abs(np.diff(trace["a2"][-40:])).max() < 0.015


def test_a_shadow_is_compared_and_moves_nothing(running, cli):
    client = running().client
    Path("wild.onnx").write_bytes(build_controller(client.rig, lambda tick: tick.applied + 0.25))
    cli("load", "wild.onnx", "--shadow")
    client.wait(10)
    status = client.status()
    assert status["shadow"]["rms_difference"]["a2"] == pytest.approx(0.25, abs=0.01)
    assert status["sensors"] == pytest.approx({"y1": 1, "y2": -1}, abs=0.05)
    assert "differs by" in cli("status").stdout


@pytest.mark.parametrize(
    ("preset", "factor", "limits"),
    [("rc", -0.3, [-2.3, 2.3]), ("wheel", -0.1, [-3.0, 3.0]), ("wheel", 3, [-6.0, 6.0])],
)
def test_an_unstable_controller_hands_over_before_a_limit_trips(running, preset, factor, limits):
    client = running(preset, edit={"sensor.0.limits": limits}).client
    client.load(pid_times(client.rig, factor))
    client.set({"y1": 1.1} if preset == "rc" else {"angle": 0.5})
    for _ in range(30):
        client.wait(1)
        if (status := client.status())["mode"] != "control":
            break
    client.wait(3)
    assert "outside its envelope" in status["problem"]
    assert client.status()["mode"] == "fallback"


def test_an_arm_that_runs_away_is_held_by_its_joints(start):
    client = start("arm").client
    client.load(build_controller(client.rig, lambda tick: 0 * tick.applied + [15.0, 0.0]))
    client.arm()
    client.wait(3)
    held = client.status()
    client.wait(1)
    assert held["mode"] == "fallback" and "outside its envelope" in held["problem"]
    assert client.status()["sensors"]["q0"] == pytest.approx(held["sensors"]["q0"], abs=0.05)


def test_steps_and_unreachable_targets_do_not_count_against_a_controller(running):
    stack = running(edit={"sensor.0.envelope": None, "sensor.1.envelope": None})
    for level in (-2.2, 2.2, -2.2):
        stack.client.set(y1=level, y2=-level)
        stack.client.wait(3)
    stack.client.wait(20)
    stack.inject("load,actuator=a2,value=-0.6")
    stack.client.wait(20)
    status = stack.client.status()
    assert status["mode"] == "control" and status["sensors"]["y2"] < 0


def test_a_motor_wired_backwards_trips_early_and_is_named(start):
    stack = start("wheel", "--fault", "reverse,actuator=torque")
    stack.client.arm()
    stack.client.set(angle=0.1)
    stack.client.wait(3)
    assert "wired backwards" in stack.client.status()["fault"]
    with pytest.raises(LooprigError):
        stack.client.arm()
