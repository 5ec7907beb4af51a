"""The numpy functions, beyond arithmetic, that a controller's maths may use."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from looprig_models.graph.signal import FUNCTIONS, Signal, example_of


def _first_signal(values: Sequence[Any]) -> Signal:
    return next(value for value in values if isinstance(value, Signal))


def _where(condition: Any, if_true: Any, if_false: Any) -> Any:
    example = np.where(*map(example_of, (condition, if_true, if_false)))
    inputs = Signal.as_type([condition], bool) + Signal.as_type([if_true, if_false], example.dtype)
    return _first_signal(inputs).emit("Where", inputs, example)


def _clip(values: Any, low: Any, high: Any) -> Any:
    """One node where each bound is the same for all values, and else two."""
    if low is None or high is None:
        return np.minimum(values, high) if low is None else np.maximum(values, low)
    if any(isinstance(bound, Signal) or np.unique(bound).size != 1 for bound in (low, high)):
        return np.minimum(np.maximum(values, low), high)
    example = np.clip(values.example, low, high)
    inputs = [np.broadcast_to(values, example.shape), np.ravel(low)[0], np.ravel(high)[0]]
    return values.emit("Clip", Signal.as_type(inputs, example.dtype), example)


def _concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    example = np.concatenate([example_of(part) for part in parts], axis)
    inputs = [part for part in Signal.as_type(parts, example.dtype) if part.size]
    if not any(isinstance(part, Signal) for part in inputs):
        return example
    if len(inputs) == 1:
        return inputs[0]
    return _first_signal(inputs).emit("Concat", inputs, example, axis=axis)


def _stack(parts: Sequence[Any], axis: int = 0) -> Any:
    shape = np.expand_dims(example_of(parts[0]), axis).shape
    return _concatenate([np.reshape(part, shape) for part in parts], axis)


def _hstack(parts: Sequence[Any]) -> Any:
    parts = [part if np.shape(part) else np.reshape(part, 1) for part in parts]
    return _concatenate(parts, axis=min(len(np.shape(parts[0])) - 1, 1))


def _split(values: Signal, sections: Any, axis: int = 0) -> Any:
    examples = np.split(values.example, sections, axis)
    sizes = np.array([example.shape[axis] for example in examples], np.int64)
    return values.emit("Split", [values, sizes], examples, axis=axis)


def _transpose(values: Signal, axes: Sequence[int] | None = None) -> Any:
    if values.ndim < 2:
        return values
    order = list(axes or reversed(range(values.ndim)))
    return values.emit("Transpose", [values], values.example.transpose(order), perm=order)


def _broadcast_to(values: Signal, shape: Any) -> Any:
    example = np.broadcast_to(values.example, shape)
    if example.shape == values.shape:
        return values
    return values.emit("Expand", [values, np.array(example.shape, np.int64)], example)


def sum_of_squares(values: Signal) -> Any:
    return values.emit("ReduceSumSquare", [values], np.zeros((), values.dtype), keepdims=0)


def _reduction(function: Callable[..., Any], operator: str) -> Callable[..., Any]:
    def reduce(values: Signal, axis: Any = None, keepdims: bool = False) -> Any:
        example = function(values.example, axis=axis, keepdims=keepdims)
        axes = [] if axis is None else [np.array(axis, np.int64, ndmin=1)]
        inputs = [values.astype(example.dtype), *axes]
        return values.emit(operator, inputs, example, keepdims=int(keepdims))

    return reduce


FUNCTIONS.update(
    {
        np.where: _where,
        np.clip: _clip,
        np.concatenate: _concatenate,
        np.stack: _stack,
        np.split: _split,
        np.transpose: _transpose,
        np.broadcast_to: _broadcast_to,
        np.reshape: Signal.reshape,
        np.take: Signal.take,
        np.ravel: Signal.ravel,
        np.shape: lambda values: values.shape,
        np.zeros_like: lambda values: np.zeros(values.shape, values.dtype),
        np.outer: lambda left, right: np.reshape(left, (-1, 1)) * np.ravel(right),
        np.dot: lambda left, right: (
            left @ right if np.shape(left) and np.shape(right) else left * right
        ),
        np.hstack: _hstack,
        np.linalg.norm: lambda values: np.sqrt(sum_of_squares(values)),
        np.sum: _reduction(np.sum, "ReduceSum"),
        np.mean: _reduction(np.mean, "ReduceMean"),
        np.prod: _reduction(np.prod, "ReduceProd"),
        np.max: _reduction(np.max, "ReduceMax"),
        np.min: _reduction(np.min, "ReduceMin"),
    }
)
