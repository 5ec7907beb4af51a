"""An array that records the numpy operations done on it as ONNX nodes.

ndonnx would do this, but it computes cos in float32 and its graphs have more nodes. Each signal
carries an example value, so numpy itself works out every shape and type.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from looprig_models.graph.shortcuts import SHORTCUTS
from looprig_models.graph.tape import Tape

# onnxruntime has no float64 kernels for the inverse trigonometric functions, tan or erf.
UFUNCS: dict[np.ufunc, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.matmul: "MatMul",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sign: "Sign",
    np.sqrt: "Sqrt",
    np.reciprocal: "Reciprocal",
    np.exp: "Exp",
    np.log: "Log",
    np.sin: "Sin",
    np.cos: "Cos",
    np.tanh: "Tanh",
    np.floor: "Floor",
    np.rint: "Round",
    np.minimum: "Min",
    np.maximum: "Max",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.equal: "Equal",
    np.logical_and: "And",
    np.logical_or: "Or",
    np.logical_not: "Not",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
}
COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.square: lambda values: values * values,
    np.not_equal: lambda left, right: ~np.equal(left, right),
    np.remainder: lambda values, period: values - period * np.floor(values / period),
}
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""The numpy functions that take signals; functions.py fills it."""


class Signal(NDArrayOperatorsMixin):
    """Use it as a numpy array. Its values exist only when the controller runs."""

    def __init__(self, tape: Tape, name: str, example: NDArray[Any]) -> None:
        self.tape = tape
        self.name = name
        self.example = np.asarray(example)
        self.shape: tuple[int, ...] = self.example.shape
        self.ndim, self.size, self.dtype = self.example.ndim, self.example.size, self.example.dtype

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # `a += b` arrives with out=a. Signals never change, so it rebinds the name instead.
        if ufunc in COMPOSED and method == "__call__":
            return COMPOSED[ufunc](*inputs)
        if ufunc not in UFUNCS or method != "__call__" or set(options) - {"out"}:
            raise TypeError(f"numpy.{ufunc.__name__} cannot be part of a controller's graph")
        with np.errstate(all="ignore"):
            example = ufunc(*map(example_of, inputs))
        common = np.result_type(*map(example_of, inputs))
        operands = self.as_type(inputs, common if example.dtype == bool else example.dtype)
        if ufunc in SHORTCUTS and (cheaper := SHORTCUTS[ufunc](*operands)) is not None:
            return cheaper
        return self.emit(UFUNCS[ufunc], operands, example)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise TypeError(f"numpy.{function.__name__} cannot be part of a controller's graph")
        return FUNCTIONS[function](*args, **options)

    def __array__(self, *args: object, **options: object) -> NDArray[Any]:
        raise TypeError("a signal has no values yet: join signals with numpy.stack or concatenate")

    def __bool__(self) -> bool:
        raise TypeError("a signal has no value for `if` to test: use numpy.where")

    def __len__(self) -> int:
        return len(self.example)

    def __getitem__(self, index: Any) -> Any:
        """Any constant index, or a signal of integers that picks along the first axis."""
        if isinstance(index, Signal):
            return self.take(index, 0)
        wanted = np.arange(self.size).reshape(self.shape)[index]
        if wanted.size == self.size and np.array_equal(np.ravel(wanted), np.arange(self.size)):
            return self.reshape(wanted.shape)
        parts = index if isinstance(index, tuple) else (index,)
        cut = [axis for axis, part in enumerate(parts) if not _is_whole_axis(part)]
        if len(cut) == 1 and parts[cut[0]] is not None and parts[cut[0]] is not Ellipsis:
            return self.take(np.arange(self.shape[cut[0]])[parts[cut[0]]], cut[0])
        places = np.stack(np.unravel_index(wanted, self.shape), axis=-1).astype(np.int64)
        return self.emit("GatherND", [self, places], self.example[index])

    def take(self, indices: Any, axis: int | None = None) -> Any:
        if isinstance(indices, Signal) and indices.dtype.kind != "i":
            raise TypeError("only signals of integers can index: for a mask use numpy.where")
        if axis is None:
            return self.ravel().take(indices, 0)
        example = self.example.take(np.zeros(np.shape(example_of(indices)), int), axis)
        return self.emit("Gather", [self, *self.as_type([indices], np.int64)], example, axis=axis)

    def reshape(self, *shape: Any) -> Any:
        example = self.example.reshape(*shape)
        if example.shape == self.shape:
            return self
        return self.emit("Reshape", [self, np.array(example.shape, np.int64)], example, allowzero=1)

    def astype(self, dtype: DTypeLike) -> Any:
        if self.dtype == dtype:
            return self
        element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.emit("Cast", [self], np.zeros(self.shape, dtype), to=element)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Any:
        return FUNCTIONS[np.sum](self, axis, keepdims=keepdims)

    def mean(self, axis: int | None = None, keepdims: bool = False) -> Any:
        return FUNCTIONS[np.mean](self, axis, keepdims=keepdims)

    def clip(self, low: Any, high: Any) -> Any:
        return FUNCTIONS[np.clip](self, low, high)

    def ravel(self) -> Any:
        return self.reshape(-1)

    @property
    def T(self) -> Any:  # noqa: N802
        return FUNCTIONS[np.transpose](self)

    def emit(self, operator: str, inputs: Sequence[Any], example: Any, **attributes: Any) -> Any:
        """Adds any ONNX node. A list of examples stands for a node with several outputs."""
        names = [self.name_of(each) for each in inputs]
        examples = example if isinstance(example, list) else [example]
        outputs = self.tape.node(operator, names, len(examples), **attributes)
        signals = [Signal(self.tape, *pair) for pair in zip(outputs, examples, strict=True)]
        return signals if isinstance(example, list) else signals[0]

    def constant(self, value: NDArray[Any]) -> Any:
        """`value` in this signal's graph, for a table that signals index."""
        return Signal(self.tape, self.name_of(value), value)

    def name_of(self, value: Any) -> str:
        return value.name if isinstance(value, Signal) else self.tape.constant(np.asarray(value))

    @staticmethod
    def as_type(values: Sequence[Any], dtype: DTypeLike) -> list[Any]:
        return [
            value.astype(dtype) if isinstance(value, Signal) else np.asarray(value, dtype)
            for value in values
        ]


def example_of(value: Any) -> Any:
    if isinstance(value, Signal):
        return value.example
    return np.asarray(value) if isinstance(value, list | tuple) else value


def _is_whole_axis(part: object) -> bool:
    return isinstance(part, slice) and part == slice(None)
