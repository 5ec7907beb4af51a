"""A traced law computes what numpy does."""

import numpy as np
import onnx
import pytest

from looprig import Controller, build_controller
from looprig_models.graph import Packing, fuse
from looprig_models.graph.affine import multiply_add
from tests.rigs import preset_rig

RIG = preset_rig("rc")
MATRIX = np.arange(6.0).reshape(2, 3) - 2
EXPRESSIONS = {
    "arithmetic": lambda x: (2 - x) * x / 3 + abs(-x) ** 1.5 - np.reciprocal(x),
    "functions": lambda x: np.sin(x) + np.cos(x) * np.tanh(x) - np.log(np.exp(x) + np.sqrt(x * x)),
    "rounding": lambda x: np.floor(3 * x) + np.rint(5 * x) + np.sign(x),
    "logic": lambda x: np.where((x > 0) & ~(x >= 1) | (x == 7) | (x <= -1), x, 2.0),
    "booleans as numbers": lambda x: (x < 0) * 3.0 + np.sum(x > 0),
    "clip": lambda x: np.clip(x, -0.5, 0.5) + np.clip(x, [-1, 0], [0, 1]) + np.clip(0.1, -x, x),
    "products": lambda x: np.concatenate([(x @ MATRIX)[0], (MATRIX.T @ x.T)[:, 1]]),
    "habits": lambda x: np.hstack([np.dot(x, x[0]), np.linalg.norm(x), 1.0, x.mean(0)]),
    "composed": lambda x: np.square(x) + (x % 0.7) * (x != x[0]) + x.clip(0, 1).ravel()[:2],
    "outer": lambda x: np.outer(x[0], x[:, 1]),
    "slices": lambda x: np.stack([x[::-1, 0], x[-3:, -1] * x[:, ::-1][:, 0]], axis=1),
    "fancy indices": lambda x: x[[0, 2], [1, 0]] + x[1, 1] + x[1:, :1][..., 0] + x[None][0, -1],
    "split": lambda x: np.concatenate(np.split(x, [1])[::-1]),
    "reductions": lambda x: x.sum(0) + np.mean(x) + np.prod(x, 0) + np.max(x, 0) * np.min(x),
    "keepdims": lambda x: x / np.sum(x * x, axis=-1, keepdims=True),
    "broadcast": lambda x: np.broadcast_to(x[0], (4, 2)) + np.zeros_like(x[0]),
    "computed index": lambda x: x[(x[:, 0] > 0).astype(np.int64)],
    "flat take": lambda x: np.take(x, [1, 4]) + x.take([2, 0], axis=0),
    "several axes": lambda x: np.sum(x.reshape(3, 1, 2), axis=(0, 2)),
    "one-sided and repeated bounds": lambda x: np.clip(x, 0, None) + np.clip(x[0, 0], [0, 0], 1),
    "neutral constants": lambda x: (0 - x) * 1 + np.ones((3, 2)) * x[0] - 0 + 1 / x / np.ones(2),
    "matrix times vector": lambda x: np.outer(x, x[0]) @ x[1] + (MATRIX @ x[:, 0]).sum(),
    "transpose": lambda x: np.transpose(x.reshape(1, 3, 2), (2, 0, 1)),
}


def traced(function, window):
    """What the graph of `function` gives for a reference of three rows."""

    def law(tick):
        result = function(tick.r)
        tick.learned("result", np.zeros(result.shape))
        tick.store("result", result)
        return np.zeros(2)

    controller = Controller(build_controller(RIG, law, preview=2))
    controller.step(np.zeros(2), window)
    return controller.learned["learned.result"]


def operators(law):
    return [node.op_type for node in onnx.load_from_string(build_controller(RIG, law)).graph.node]


@pytest.fixture
def window():
    return np.random.default_rng(0).normal(size=(3, 2))


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_graph_agrees_with_numpy_to_double_precision(name, window):
    expected = EXPRESSIONS[name](window)
    result = traced(EXPRESSIONS[name], window)
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=1e-14)


def test_multiply_add_broadcasts_its_addend(window):
    result = traced(lambda x: multiply_add(x, x.T, x[:, 0], -2.0), window)
    np.testing.assert_allclose(result, window[:, 0] - 2 * window @ window.T)


def test_fusing_gives_one_product_and_the_same_values(window):
    def affine(rows, first):
        return {"sums": np.cumsum(rows, axis=0) + 5, "gap": np.diff(rows[:, 0]) - first}

    for name, expected in affine(window, window[0]).items():
        result = traced(lambda x, name=name: fuse(affine, rows=x, first=x[0])[name], window)
        np.testing.assert_allclose(result, expected)
    fused = operators(lambda tick: fuse(lambda y: {"u": np.cumsum(2 * y + 1)}, y=tick.y)["u"])
    assert fused == ["Concat", "MatMul"]


def test_what_is_not_affine_is_not_fused():
    with pytest.raises(ValueError, match="not affine"):
        operators(lambda tick: fuse(lambda y: {"u": y * y}, y=tick.y)["u"])


def test_a_packing_gives_its_parts_back(window):
    parts = {"rows": window, "none": np.zeros((0, 2)), "one": np.array(4.0)}
    packing = Packing(parts)
    np.testing.assert_equal(packing.unpack(packing.pack(parts)), parts)


def test_repeated_and_unused_nodes_are_left_out():
    def law(tick):
        np.cos(tick.y)
        return np.sin(tick.y) + np.sin(tick.y)

    assert operators(law) == ["Sin", "Add"]


def test_neutral_constants_and_equal_bounds_cost_nothing():
    assert operators(lambda tick: np.clip(np.ones(2) * tick.y / 1 + 0, [0, 0], [2, 2])) == ["Clip"]


def test_a_state_that_is_never_stored_keeps_its_seed():
    controller = Controller(build_controller(RIG, lambda tick: tick.state("first", seed=tick.y)))
    assert [controller.step([y, 0], [[0, 0]])[0] for y in (0.1, 0.2, 0.3)] == [0.1] * 3


def test_a_list_of_scalars_is_a_command():
    controller = Controller(build_controller(RIG, lambda tick: [tick.y[1], 0.25]))
    assert controller.step([0.0, 0.125], [[0, 0]]).tolist() == [0.125, 0.25]


def test_a_reset_reseeds_states_and_keeps_what_was_learned():
    def law(tick):
        count, total = tick.state("count", seed=tick.applied), tick.learned("total", [0.0, 0.0])
        tick.store("count", count + 0.01)
        tick.store("total", total + tick.y)
        table = tick.table("table", np.zeros((3, 2)))
        row = tick.y[:1].astype(np.int64)
        tick.store_rows("table", row, table[row] + 1)
        return count

    controller = Controller(build_controller(RIG, law))
    for _ in range(2):
        controller.reset([2, 1], [0.1, 0.2])
        commands = [controller.step([2, 1], [[0, 0]]) for _ in range(2)]
        np.testing.assert_allclose(commands, [[0.1, 0.2], [0.11, 0.21]])
    assert controller.learned["learned.total"].tolist() == [8, 4]
    assert controller.learned["table.table"].tolist() == [[0, 0], [0, 0], [4, 4]]


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (lambda tick: np.arccos(tick.y), "arccos cannot be part"),
        (lambda tick: np.sort(tick.y), "sort cannot be part"),
        (lambda tick: tick.y if tick.reset else -tick.y, "numpy.where"),
        (lambda tick: np.array([tick.y[0], tick.y[1]]), "numpy.stack"),
        (lambda tick: tick.store("a", tick.y), "declare 'a'"),
        (lambda tick: tick.store("a", tick.table("a", [1.0])), "with `state` or `learned`"),
        (lambda tick: tick.y[tick.y > 0], "for a mask use numpy.where"),
        (lambda tick: tick.y[:1], r"give it shape \(2,\)"),
        (lambda tick: tick.state("a", tick.y) + tick.learned("a", 0.0), "declared twice"),
    ],
)
def test_a_law_that_cannot_be_a_graph_says_why(law, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build_controller(RIG, law)
