"""The list of ONNX nodes that a traced function leaves behind."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

OPSET = 18
IR_VERSION = 9


class Tape:
    """A step's cost follows its node count, so repeated and unused nodes are left out."""

    def __init__(self) -> None:
        self._inputs: dict[str, NDArray[Any]] = {}
        self._constants: dict[tuple[object, ...], onnx.TensorProto] = {}
        self._nodes: dict[tuple[object, ...], onnx.NodeProto] = {}

    def input(self, name: str, example: NDArray[Any]) -> str:
        self._inputs[name] = example
        return name

    def constant(self, value: NDArray[Any]) -> str:
        key = (value.dtype.str, value.shape, value.tobytes())
        if key not in self._constants:
            self._constants[key] = onnx.numpy_helper.from_array(value, f"c{len(self._constants)}")
        return str(self._constants[key].name)

    def node(self, operator: str, inputs: list[str], outputs: int, **attributes: Any) -> list[str]:
        key = (operator, *inputs, repr(attributes))
        if key not in self._nodes:
            names = [f"n{len(self._nodes)}.{index}" for index in range(outputs)]
            self._nodes[key] = onnx.helper.make_node(operator, inputs, names, **attributes)
        return list(self._nodes[key].output)

    def model(
        self, outputs: dict[str, tuple[str, NDArray[Any]]], keep: set[str]
    ) -> onnx.ModelProto:
        """`outputs` gives each one's source and example. Inputs in `keep` stay even if unused."""
        needed = {source for source, _ in outputs.values()} | keep
        nodes: list[onnx.NodeProto] = []
        for node in reversed(self._nodes.values()):
            if needed.intersection(node.output):
                # The branches of an If read the outer graph's values by name.
                inner = [each for attribute in node.attribute for each in attribute.g.node]
                needed.update(name for each in (node, *inner) for name in each.input)
                nodes.insert(0, node)
        for name, (source, _) in outputs.items():
            _name_output(nodes, source, name, outputs)
        graph = onnx.helper.make_graph(
            nodes,
            "controller",
            [_declare(name, example) for name, example in self._inputs.items() if name in needed],
            [_declare(name, example) for name, (_, example) in outputs.items()],
            [constant for constant in self._constants.values() if constant.name in needed],
        )
        return onnx.helper.make_model(
            graph,
            producer_name="looprig",
            ir_version=IR_VERSION,
            opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        )


def _name_output(
    nodes: list[onnx.NodeProto], source: str, name: str, outputs: dict[str, tuple[str, Any]]
) -> None:
    """Renames the value where that is possible, since an Identity node would copy it."""
    shared = sum(other == source for other, _ in outputs.values()) > 1
    if shared or not any(source in node.output for node in nodes):
        nodes.append(onnx.helper.make_node("Identity", [source], [name]))
        return
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [name if each == source else each for each in names]


def _declare(name: str, example: NDArray[Any]) -> onnx.ValueInfoProto:
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(example.dtype))
    return onnx.helper.make_tensor_value_info(name, element, example.shape)
