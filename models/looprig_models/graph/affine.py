"""Folds any amount of linear arithmetic into one matrix product.

A step's cost follows its node count, so filters and observers are written in plain numpy, run on
unit vectors to find their matrix, and enter the graph as a single node.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from looprig_models.graph.signal import example_of
from looprig_models.runtime.arrays import Floats

Parts = dict[str, Any]


class Packing:
    """Named arrays laid end to end in one vector."""

    def __init__(self, examples: Mapping[str, Any]) -> None:
        self._shapes = {name: np.shape(example) for name, example in examples.items()}
        self._ends = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes.values()])
        self.size = int(self._ends[-1])

    def pack(self, parts: Mapping[str, Any]) -> Any:
        return np.concatenate([np.ravel(parts[name]) for name in self._shapes])

    def unpack(self, vector: Any) -> Parts:
        pieces = np.split(vector, self._ends[:-1]) if len(self._shapes) > 1 else [vector]
        shapes = self._shapes.items()
        return {
            name: each.reshape(shape) for (name, shape), each in zip(shapes, pieces, strict=True)
        }


def fuse(function: Callable[..., Parts], **signals: Any) -> Parts:
    """`function(**signals)`, which must be affine and return arrays by name."""
    inputs = Packing(signals)
    at_zero = function(**inputs.unpack(np.zeros(inputs.size)))
    outputs = Packing(at_zero)

    def evaluate(vector: Floats) -> Floats:
        return np.asarray(outputs.pack(function(**inputs.unpack(vector))), float)

    offset = outputs.pack(at_zero)
    matrix = np.array([evaluate(unit) - offset for unit in np.eye(inputs.size)])
    probe = np.random.default_rng(0).normal(size=inputs.size)
    rounding = 1e-9 * (np.abs(matrix).sum(axis=0) + np.abs(offset))
    if (np.abs(evaluate(probe) - probe @ matrix - offset) > rounding).any():
        raise ValueError(f"{function.__name__} is not affine, so it cannot be fused")
    joined = np.concatenate([*map(np.ravel, signals.values()), [1.0]])
    return outputs.unpack(joined @ np.vstack([matrix, offset]))


def multiply_add(left: Any, right: Any, addend: Any, scale: float = 1.0) -> Any:
    """`scale * left @ right + addend` for matrices, as one node. `left` is a signal."""
    example = left.example @ example_of(right) + example_of(addend)
    return left.emit("Gemm", [left, right, addend], example, alpha=scale)
