"""Someone else's ONNX graph: trying it, cutting it down, and splicing it into one of ours."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import compose, external_data_helper, version_converter

from looprig_models.runtime.session import open_session
from looprig_models.runtime.vetting import check_self_contained
from looprig_protocol.errors import InputError
from looprig_protocol.files import MAX_CONTROLLER_BYTES, read_controller_file

PREFIX = "policy/"
RANDOM_OPERATORS = ("Random", "Multinomial", "Bernoulli")
DEFAULT_DOMAINS = ("", "ai.onnx")

Examples = dict[str, NDArray[Any]]


def read_network(source: Path | str | bytes) -> onnx.ModelProto:
    content = source if isinstance(source, bytes) else read_controller_file(Path(source))
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise InputError("This is not an ONNX file. Export the policy to ONNX first.")
    if not isinstance(source, bytes):
        _take_in_weights(model, Path(source))
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    # Old exporters list the weights among the inputs.
    weights = {tensor.name for tensor in model.graph.initializer}
    _replace(model.graph.input, [each for each in model.graph.input if each.name not in weights])
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2019_1_22)
    return check_self_contained(model.SerializeToString())


def _take_in_weights(model: onnx.ModelProto, path: Path) -> None:
    """PyTorch saves them beside the model. No other file is read, whatever the model names."""
    beside = path.with_name(f"{path.name}.data")
    for tensor in filter(external_data_helper.uses_external_data, model.graph.initializer):
        try:
            if external_data_helper.ExternalDataInfo(tensor).location == beside.name:
                if beside.stat().st_size > MAX_CONTROLLER_BYTES:
                    raise InputError(f"{beside} is over 128 MB, the most that a controller may be.")
                external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
                tensor.ClearField("external_data")
                tensor.ClearField("data_location")
        except (OSError, ValueError, onnx.checker.ValidationError):
            raise InputError(
                f"The model's weights are in {beside}, which is missing or damaged. Copy it too."
            ) from None


def try_network(model: onnx.ModelProto, inputs: Examples) -> Examples:
    session = open_session(model.SerializeToString())
    try:
        results = session.run(None, inputs)
    except Exception as error:  # onnxruntime's errors share no other base.
        shapes = ", ".join(f"{name} {list(each.shape)}" for name, each in inputs.items())
        reason = str(error).rsplit(" : ", 1)[-1].splitlines()[0][-120:]
        raise InputError(
            f"The policy does not run on {shapes}: {reason} Check the terms of --observe."
        ) from None
    return {output.name: each for output, each in zip(session.get_outputs(), results, strict=True)}


def splice(
    controller: bytes, network: onnx.ModelProto, inputs: Examples, outputs: Iterable[str]
) -> bytes:
    """The controller gives the network's inputs and takes its outputs, named with PREFIX."""
    network = compose.add_prefix(_cut_down(network, inputs, list(outputs)), PREFIX)
    wrapper = onnx.load_model_from_string(controller)
    opset = max(_opset(wrapper), _opset(network))
    wrapper, network = _at_opset(wrapper, opset), _at_opset(network, opset)
    graph = wrapper.graph
    downstream = {each.name for each in network.graph.output}
    before, after = [], []
    for node in graph.node:
        if downstream.intersection(node.input):
            downstream.update(node.output)
            after.append(node)
        else:
            before.append(node)
    _replace(graph.node, [*before, *network.graph.node, *after])
    for ports in (graph.input, graph.output, graph.value_info):
        _replace(ports, [each for each in ports if not each.name.startswith(PREFIX)])
    graph.initializer.extend(network.graph.initializer)
    graph.sparse_initializer.extend(network.graph.sparse_initializer)
    wrapper.opset_import.extend(
        each for each in network.opset_import if each.domain == "ai.onnx.ml"
    )
    wrapper.ir_version = max(wrapper.ir_version, network.ir_version)
    content: bytes = wrapper.SerializeToString()
    return content


def _cut_down(network: onnx.ModelProto, inputs: Examples, outputs: list[str]) -> onnx.ModelProto:
    """Drops what only training needs, such as the value head."""
    graph, needed = network.graph, set(outputs)
    kept = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            kept.append(node)
            for inner in _with_inner_nodes(node):
                needed.update(filter(None, inner.input))
                if inner.op_type.startswith(RANDOM_OPERATORS):
                    raise InputError(
                        f"The policy draws its action at random ({inner.op_type}). Export it "
                        "with deterministic=True."
                    )
    _replace(graph.node, kept[::-1])
    _replace(graph.initializer, [each for each in graph.initializer if each.name in needed])
    _replace(graph.output, [each for each in graph.output if each.name in outputs])
    for port in graph.input:
        element = port.type.tensor_type.elem_type
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, inputs[port.name].shape))
    graph.ClearField("value_info")
    return network


def _with_inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _with_inner_nodes(inner)


def _opset(model: onnx.ModelProto) -> int:
    return max(
        (each.version for each in model.opset_import if each.domain in DEFAULT_DOMAINS), default=0
    )


def _at_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    if _opset(model) in (0, opset):
        return model
    try:
        return version_converter.convert_version(model, opset)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError):
        raise InputError(
            f"ONNX cannot convert opset {_opset(model)} to {opset}. Export with opset 18."
        ) from None


def _replace(repeated: Any, items: list[Any]) -> None:
    """Protobuf's lists of messages take no assignment."""
    del repeated[:]
    repeated.extend(items)
