"""The Gymnasium environment."""

import warnings

import numpy as np
import onnx
import pytest

from looprig import Controller, InputError, simulate
from looprig.cli.main import run
from looprig.presets import preset_names
from tests.rigs import preset_rig, write_preset
from tests.unit.test_import_policy import network

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

from looprig.gym import RigEnv  # noqa: E402


@pytest.mark.parametrize("preset", [name for name in preset_names() if preset_rig(name).plant])
def test_every_simulated_preset_passes_check_env(preset, tmp_path):
    write_preset(preset, tmp_path / "rig.toml")
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make("looprig/Rig-v0").unwrapped)


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_an_imported_policy_does_on_the_rig_what_it_did_in_training(delay, tmp_path):
    edit = {"delay_ticks": delay, "plant.noise": None, "actuator.0.limits": [-0.2, 0.4]}
    write_preset("rc", tmp_path / "rig.toml", edit)
    target = np.sin(np.arange(60)[:, None] / [7, 11])
    env = RigEnv(target=target)
    size = env.observation_space.shape[0]
    weights = np.random.default_rng(0).normal(0, 0.5, (size, 2)).astype(np.float32)
    (seen, _), truncated, applied = env.reset(seed=0), False, []
    while not truncated:
        seen, _, _, truncated, info = env.step(seen @ weights)
        applied.append(info["applied"])
    signature = f"(float[1,{size}] obs) => (float[1,2] out)"
    onnx.save(network(signature, "out = MatMul(obs, w)", w=weights), "policy.onnx")
    assert run(["import", "policy.onnx", "--gym", "-o", "c.onnx"]) == 0
    assert np.ptp(applied) > 0.3
    np.testing.assert_allclose(
        simulate(env.rig, Controller.load("c.onnx"), target).u, applied, atol=1e-5
    )


def test_tracking_pays_and_a_limit_terminates():
    env = RigEnv(preset_rig("rc", {"sensor.0.limits": [-1, 1]}), target=np.zeros((100, 2)))
    env.reset(seed=1)
    steps = [env.step(np.ones(2, np.float32)) for _ in range(30)]
    assert steps[0][1] > 0.9 and steps[-1][1] < 0.2
    assert [step[2] for step in steps] == [step[4]["sensors"][0] > 1 for step in steps]
    assert steps[-1][2]


def test_random_targets_differ_and_keep_to_the_limits_and_the_pace():
    env = RigEnv(preset_rig("rc", {"sensor.0.limits": [-0.2, 1]}))

    def targets(seed):
        env.reset(seed=seed)
        return np.array([env.step(np.zeros(2))[4]["target"][0] for _ in range(150)])

    first, second = targets(0), targets(1)
    assert not np.allclose(first, second)
    assert first.min() > -0.2 and first.max() < 1
    assert abs(np.diff(first)).max() <= env.rig.max_rate(env.rig.sensors[0]) / 10


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="a column for each of y1, y2"):
        RigEnv(preset_rig("rc"), target=np.zeros(5)).reset()
    env = RigEnv(preset_rig("rc"))
    env.reset()
    with pytest.raises(InputError, match="2 finite values"):
        env.step(np.array([0, np.nan]))
