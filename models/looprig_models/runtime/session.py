"""onnxruntime on one thread, bound once to buffers that never move."""

import functools
import math
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, NodeArg

# onnxruntime reports to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Shape = tuple[int, ...]
_ELEMENT_TYPES = {"float64": "tensor(double)", "int64": "tensor(int64)", "bool": "tensor(bool)"}


def open_session(content: bytes) -> "InferenceSession":
    import onnxruntime  # 30 MB that the supervisor and most commands never need.

    options = onnxruntime.SessionOptions()
    # The default pools spin on whole cores, and the graphs are too small to share out.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_reuse = False  # The tensors are tiny, and a step is 7 % faster.
    options.log_severity_level = 4
    # Weights kept outside the file would let a controller read any file that we can.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", "/nonexistent"
    )
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base.
        reason = str(error).rsplit(" : ", 1)[-1].splitlines()[0][:200]
        raise InputError(f"This is no ONNX model that onnxruntime can run: {reason}") from None


def fixed_shapes(arguments: list["NodeArg"]) -> dict[str, Shape]:
    shapes = {each.name: tuple(each.shape) for each in arguments}
    for name, shape in shapes.items():
        if not all(isinstance(size, int) for size in shape):
            raise InputError(f"The controller's {name!r} has no fixed shape. Make it again.")
    return shapes


def carve(shapes: Mapping[str, Shape]) -> tuple[Floats, dict[str, Floats]]:
    """One buffer with a view for each name, so that one copy moves them all."""
    whole = np.zeros(sum(map(math.prod, shapes.values())))
    views, start = {}, 0
    for name, shape in shapes.items():
        views[name] = whole[start : start + math.prod(shape)].reshape(shape)
        start += math.prod(shape)
    return whole, views


def bind(session: "InferenceSession", buffers: Mapping[str, NDArray[Any]]) -> Callable[[], None]:
    """Returns the call that runs the graph. The caller keeps the buffers alive."""
    binding = session.io_binding()
    for arguments, bind_one in (
        (session.get_inputs(), binding.bind_input),
        (session.get_outputs(), binding.bind_output),
    ):
        for argument in arguments:
            buffer = buffers.get(argument.name)
            if (
                buffer is None
                or list(buffer.shape) != argument.shape
                or _ELEMENT_TYPES.get(buffer.dtype.name) != argument.type
            ):
                raise InputError(
                    f"The controller's graph has {argument.name!r} as {argument.type} "
                    f"{argument.shape}, which its description does not explain. Make it again."
                )
            bind_one(argument.name, "cpu", 0, buffer.dtype, buffer.shape, buffer.ctypes.data)
    return functools.partial(session.run_with_iobinding, binding)
