"""The adaptive arm through the whole stack."""

import numpy as np
import pytest

from looprig import LooprigError
from looprig_models.adaptive import build_adaptive
from looprig_models.plants.arm import Arm

CAMERA = {
    f"sensor.{i}.{key}": value for i in (2, 3) for key, value in [("pin", None), ("outside", {})]
}


def where(client, *names):
    sensors = client.status()["sensors"]
    return [sensors[name] for name in names]


def reach(client, x, y, seconds=1.5):
    client.set(x=x, y=y)
    client.wait(seconds)
    return pytest.approx((x, y), abs=0.001) == Arm().hand(where(client, "q0", "q1"))


def test_it_learns_and_what_it_learned_outlasts_the_daemon(start, cli, tmp_path):
    stack = start("arm")
    client = stack.client
    client.wait(0.5)
    assert where(client, "q0", "q1") == [0.5, 1.4]
    assert "No controller that learns" in cli("learned", "show", status=1).stderr
    cli("build", "adaptive", "-o", "adaptive.onnx")
    client.load("adaptive.onnx")
    client.arm()
    assert reach(client, 0.6, 0.1) and reach(client, 0.3, 0.4)

    assert cli("learned", "freeze", "--json")["controller"]["frozen"]
    frozen = client.learned()
    assert abs(frozen["learned.kinematics"]).max() > 0.1
    client.set(x=0.4, y=0.3)
    client.wait(0.5)
    np.testing.assert_equal(client.learned(), frozen)
    client.learning("resume")
    assert reach(client, 0.5, 0.2)
    newest = client.learned()
    assert (newest["learned.kinematics"] != frozen["learned.kinematics"]).any()
    (tmp_path / "learned.png").touch()
    cli("learned", "plot", "--since", "adaptive.onnx")
    assert (tmp_path / "learned-2.png").stat().st_size > 20_000

    held = where(client, "q0", "q1")
    stack.daemon.kill()
    stack.daemon.wait()
    stack.start_daemon()
    stack.wait_until(lambda status: status["controller"] and status["lock_step"])
    client.wait(0.5)
    assert client.status()["mode"] == "fallback"
    assert where(client, "q0", "q1") == pytest.approx(held, abs=0.02)
    np.testing.assert_equal(client.learned(), newest)

    client.learning("reset")
    assert cli("learned", "show", "--json")["learned"]["kinematics"]["max"] == 0
    client.arm()
    assert reach(client, 0.3, 0.5)


def test_a_clean_restart_loses_nothing(start):
    stack = start("arm")
    stack.client.load(build_adaptive(stack.client.rig))
    stack.client.arm()
    reach(stack.client, 0.5, 0.3, 0.5)
    stack.daemon.terminate()
    stack.daemon.wait()
    stack.start_daemon()
    stack.wait_until(lambda status: status["controller"])
    assert abs(stack.client.learned()["learned.kinematics"]).max() > 0.1


def test_the_joints_stay_where_they_are_when_the_controller_is_unloaded(start):
    client = start("arm3").client
    client.load(build_adaptive(client.rig))
    client.arm()
    client.set(x=0.6, y=0.1)
    client.wait(1.5)
    assert where(client, "x", "y") == pytest.approx([0.6, 0.1], abs=0.005)
    held = where(client, "q0", "q1", "q2")
    client.unload()
    client.wait(0.5)
    assert where(client, "q0", "q1", "q2") == pytest.approx(held, abs=0.02)


def test_it_follows_a_slow_and_late_camera(start):
    client = start("arm", "--camera", "25", "--camera-delay", "0.08", edit=CAMERA).client
    client.load(build_adaptive(client.rig))
    client.wait(0.2)
    client.arm()
    reach(client, 0.6, 0.1)
    assert reach(client, 0.3, 0.4, 2)
    assert client.learned()["learned.camera_delay_s"] == pytest.approx(0.08, abs=0.01)


def test_a_stale_camera_hands_over_to_the_fallback_which_holds_the_joints(start):
    client = start("arm", edit=CAMERA).client
    client.load(build_adaptive(client.rig))
    client.arm()
    with pytest.raises(LooprigError, match="no fresh value"):
        client.set(x=0.3, y=0.5)

    def watch(frames):
        for _ in range(frames):
            x, y = Arm().hand(where(client, "q0", "q1"))
            client.observe(x=x, y=y)
            client.wait(0.04)

    watch(25)
    assert client.status()["mode"] == "control"
    held = where(client, "q0", "q1")
    client.wait(1)
    status = client.status()
    assert status["mode"] == "fallback" and "went stale" in status["problem"]
    assert where(client, "q0", "q1") == pytest.approx(held, abs=0.02)
    watch(1)
    client.arm()
    watch(2)
    assert client.status()["mode"] == "control"
