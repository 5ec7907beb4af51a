"""Outside ONNX policies, in the shapes that exporters give them."""

import numpy as np
import onnx
import onnx.parser
import pytest

from looprig import Controller, InputError
from looprig.cli.main import run
from looprig_models.importing import import_policy
from looprig_models.runtime.session import open_session
from looprig_models.runtime.vetting import check_self_contained
from tests.rigs import preset_rig, write_preset

RIG = preset_rig("rc")
SEEN = "y1, y2, target(y1), target(y2)"
WEIGHTS = np.random.default_rng(0).normal(size=(4, 2)).astype(np.float32)
OBSERVATIONS = np.random.default_rng(1).uniform(-1, 1, (12, 4))


def network(signature, body, opset=17, ir_version=8, functions="", **weights):
    model = onnx.parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["" : {opset}, "local" : 1]>'
        f"policy {signature} {{ {body} }} {functions}"
    )
    weights = {"w": WEIGHTS} | weights
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def linear(shape="1,4", **options):
    return network(f"(float[{shape}] obs) => (float[] out)", "out = MatMul(obs, w)", **options)


def wrap(model, rig=RIG, **options):
    options = {"observe": SEEN, "actions": "physical"} | options
    content = import_policy(rig, model.SerializeToString(), **options)
    check_self_contained(content)
    return Controller(content)


def commands(controller):
    controller.reset([0, 0], [0, 0])
    return np.array([controller.step(row[:2], row[2:]) for row in OBSERVATIONS])


@pytest.mark.parametrize(
    ("shape", "opset"), [("1,4", 9), ("batch,4", 13), ("4", 18), ("b,t,4", 21), ("b,n", 17)]
)
def test_batch_dimensions_and_opsets(shape, opset):
    expected = np.clip(OBSERVATIONS @ WEIGHTS, -0.5, 0.5)
    np.testing.assert_allclose(commands(wrap(linear(shape, opset=opset))), expected, atol=1e-6)


def test_an_old_export_keeps_its_meaning():
    signature = "(float[1,4] obs, float[4,2] w) => (float[1,2] out)"
    body = "raw = MatMul(obs, w) out = Clip<min = -0.1, max = 0.2>(raw)"
    result = commands(wrap(network(signature, body, opset=8, ir_version=3)))
    np.testing.assert_allclose(result, np.clip(OBSERVATIONS @ WEIGHTS, -0.1, 0.2), atol=1e-6)


def test_functions_and_branches():
    function = '<domain: "local", opset_import: ["" : 17]> Layer (x, k) => (z) { z = MatMul(x, k) }'
    body = """raw = local.Layer(obs, w)
        negative = Neg(raw)
        yes = Constant<value = bool {0}>()
        out = If(yes) <then_branch = a () => (float[1,2] p) { p = Identity(raw) },
                       else_branch = b () => (float[1,2] q) { q = Tanh(negative) }>"""
    model = network("(float[1,4] obs) => (float[1,2] out)", body, functions=function)
    result = commands(wrap(model, actions="normalised"))
    np.testing.assert_allclose(result, -0.5 * np.tanh(OBSERVATIONS @ WEIGHTS), atol=1e-6)


def test_actions_are_scaled_and_clipped_to_their_space():
    raw, ranges = OBSERVATIONS @ WEIGHTS, {"a1": (0.0, 0.4), "a2": (0.1, -0.1)}
    assert raw.min() < -1 and raw.max() > 1
    scaled = commands(wrap(linear(), actions="normalised", action_ranges=ranges))
    np.testing.assert_allclose(scaled, np.clip(raw, -1, 1) * [0.2, -0.1] + [0.2, 0], atol=1e-6)
    clipped = commands(wrap(linear(), action_ranges=ranges))
    np.testing.assert_allclose(clipped, np.clip(raw, [0, -0.1], [0.4, 0.1]), atol=1e-6)


@pytest.mark.parametrize(
    ("outputs", "action", "value"),
    [("a31, a32", "a31", "a32"), ("value, mu", "mu", "value"), ("x, actions", "actions", "x")],
)
def test_the_value_head_is_never_taken_for_the_action(outputs, action, value):
    signature = f"(float[1,2] obs) => (float[1,1] {outputs.replace(', ', ', float[1,1] ')})"
    body = f"{action} = MatMul(obs, w) {value} = Neg({action})"
    model = network(signature, body, w=np.float32([[100], [0]]))
    controller = wrap(model, preset_rig("wheel"), observe=["angle", "radius"])
    assert controller.step([2, 0], [[0]]) == pytest.approx([200])


def recurrent(h_in, c_in, h_out, c_out):
    random = np.random.default_rng(2)
    state = "float[1,batch,3]"
    return network(
        f"(float[1,1,4] obs, {state} {h_in}, {state} {c_in})"
        f" => ({state} {c_out}, float[1,1,2] act, {state} {h_out})",
        f'all, {h_out}, {c_out} = LSTM<hidden_size = 3>(obs, w, r, "", "", {h_in}, {c_in})'
        f" act = MatMul({h_out}, head)",
        w=random.normal(size=(1, 12, 4)).astype(np.float32),
        r=random.normal(size=(1, 12, 3)).astype(np.float32),
        head=random.uniform(-0.1, 0.1, (3, 2)).astype(np.float32),
    )


@pytest.mark.parametrize(
    ("names", "state"),
    [
        ("h_in c_in h_out c_out", None),
        ("h0 c0 hn cn", None),
        ("hidden cell next_hidden next_cell", None),
        ("p q s t", {"p": "s", "q": "t"}),
    ],
)
def test_recurrent_state_is_carried_and_starts_from_zero_at_each_take_over(names, state):
    h_in, c_in, _, _ = names = names.split()
    model = recurrent(*names)
    session, expected = open_session(model.SerializeToString()), []
    h = c = np.zeros((1, 1, 3), np.float32)
    for row in OBSERVATIONS.astype(np.float32):
        c, action, h = session.run(None, {"obs": row[None, None], h_in: h, c_in: c})
        expected.append(action.ravel())
    controller = wrap(model, state=state)
    for _ in range(2):
        np.testing.assert_allclose(commands(controller), expected, atol=1e-6)


def test_several_inputs_share_the_terms_and_an_episode_start_is_the_take_over():
    body = "gap = Sub(goal, obs) out = Mul(gap, episode_starts)"
    signature = "(float[1,2] obs, float[1,2] goal, float[n] episode_starts) => (float[1,2] out)"
    result = commands(wrap(network(signature, body)))
    first = np.clip(OBSERVATIONS[0, 2:] - OBSERVATIONS[0, :2], -0.5, 0.5)
    np.testing.assert_allclose(result[0], first, atol=1e-6)
    assert not result[1:].any()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (linear(), {"observe": "y1, y2"}, "observes 4 values.*has 2"),
        (linear("b,n"), {"observe": "y1, y2"}, "does not run on"),
        (linear(w=np.ones((4, 3), np.float32)), {}, "a value for each of a1, a2"),
        (linear(), {"action_output": "act"}, "no output 'act'"),
        (linear(), {"action_ranges": {"a3": (0, 1)}}, "no actuator 'a3'"),
        (linear(), {"actions": "normalized"}, "did you mean 'normalised'"),
        (recurrent("p", "q", "s", "t"), {}, "--state"),
        (recurrent("p", "q", "s", "t"), {"state": {"p": "act", "q": "t"}}, "differ in size"),
        (network("(float[4] x) => (float[2] u)", "u = RandomNormal<shape=[2]>()"), {}, "random"),
        (network("(float[2,2] x) => (int64[] u)", "u = ArgMax(x)"), {}, "discrete"),
        (network("(float[4] x) => (float[2] u)", "u = local.Mine(x)"), {}, "custom operator"),
        (network("(string[4] x) => (string[4] u)", "u = Identity(x)"), {}, "not an array"),
        (onnx.ModelProto(), {}, "not an ONNX file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(model, options, message):
    with pytest.raises(InputError, match=message):
        wrap(model, **options)


@pytest.fixture
def command(tmp_path, capsys):
    write_preset("rc", tmp_path / "rig.toml")

    def run_import(*words):
        status = run(["import", *words])
        return status, capsys.readouterr().err

    return run_import


def test_only_the_weights_beside_a_model_are_read(command, tmp_path):
    options = ["--observe", SEEN, "--actions", "physical", "-o", "c.onnx", "--force"]
    for name, location in (("p.onnx", "p.onnx.data"), ("q.onnx", "private.txt")):
        onnx.save(linear(), name, save_as_external_data=True, location=location, size_threshold=0)
    status, message = command("q.onnx", *options)
    assert status == 2 and "external data" in message
    assert command("p.onnx", *options)[0] == 0
    (tmp_path / "p.onnx.data").unlink()
    np.testing.assert_array_equal(commands(Controller.load("c.onnx")), commands(wrap(linear())))
    assert "p.onnx.data, which is missing" in command("p.onnx", *options)[1]


def test_the_command_guesses_no_layout_and_replaces_no_policy(command):
    onnx.save(linear(), "p.onnx")
    options = ["--observe", SEEN, "--actions", "physical"]
    assert "--actions" in command("p.onnx", "--observe", SEEN, "-o", "c.onnx")[1]
    assert "itself" in command("p.onnx", *options, "-o", "p.onnx", "--force")[1]
    assert command("p.onnx", *options, "--action-range", "a1=-0.1:0.2", "-o", "c.onnx")[0] == 0
    assert commands(Controller.load("c.onnx"))[:, 0].max() == 0.2
    assert "already" in command("c.onnx", *options, "-o", "d.onnx")[1]
