"""Works out which of a policy's inputs and outputs are observation, action and state."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx

from looprig_models.importing.network import Examples, try_network
from looprig_protocol.errors import InputError, suggest

RESET_NAME = re.compile(r"episode_?starts?|is_init|^reset$", re.IGNORECASE)
NO_ACTION_NAME = re.compile(r"value|critic|prob|std|^vf?$", re.IGNORECASE)
TENSE = re.compile(r"inputs?|outputs?|next|new|prev|(\b|_)(in|out)(\b|_)|(?<=^[hc])_?[0n]$")
MAX_INPUT_VALUES = 2**20


class Wiring(NamedTuple):
    inputs: Examples
    outputs: Examples
    observation: list[str]
    """The inputs that share the observation's terms, in order."""
    resets: list[str]
    action: str
    state: dict[str, str]
    """The output that each of these inputs is given at the next tick."""


def find_wiring(
    network: onnx.ModelProto,
    terms: int,
    actuators: list[str],
    action: str | None,
    state: Mapping[str, str],
) -> Wiring:
    inputs = {port.name: _example(port, terms) for port in network.graph.input}
    outputs = try_network(network, inputs)
    for name in state:
        _check_known(name, inputs, "input")
    for name in filter(None, [action, *state.values()]):
        _check_known(name, outputs, "output")
    resets = [name for name in inputs if RESET_NAME.search(name) and inputs[name].size == 1]
    left = {name: each for name, each in inputs.items() if name not in [*resets, *state]}
    free = {name: each for name, each in outputs.items() if name not in [action, *state.values()]}
    state = {**state, **_pair_state(left, free, terms)}
    observation = [name for name in left if name not in state]
    if (size := sum(inputs[name].size for name in observation)) != terms:
        shapes = " and ".join(f"{name!r} {list(inputs[name].shape)}" for name in observation)
        mend = ", or pair its recurrent state with --state INPUT=OUTPUT" * (len(observation) > 1)
        raise InputError(
            f"The policy observes {size} values, in {shapes or 'no input'}, but --observe has "
            f"{terms}. Give a term for each{mend}."
        )
    for name, source in state.items():
        if inputs[name].size != outputs[source].size:
            raise InputError(f"{name!r} and {source!r} differ in size. Check --state.")
    candidates = [action] if action else [name for name in free if name not in state.values()]
    action = _choose_action({name: outputs[name] for name in candidates}, actuators)
    return Wiring(inputs, outputs, observation, resets, action, state)


def _example(port: onnx.ValueInfoProto, terms: int) -> np.ndarray:
    """An open dimension is a batch or a sequence, of which a tick has one."""
    tensor = port.type.tensor_type
    sizes = [max(each.dim_value, 0) for each in tensor.shape.dim]
    if not any(sizes) and not RESET_NAME.search(port.name):
        sizes[-1:] = [terms] if sizes or not tensor.HasField("shape") else []
    shape = [size or 1 for size in sizes]
    kind = np.dtype(
        onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.STRING)
    )
    if kind.kind not in "biuf" or np.prod(shape, dtype=float) > MAX_INPUT_VALUES:
        raise InputError(
            f"The policy's input {port.name!r} is not an array of at most a million numbers. "
            "Export one that takes the observation as a vector."
        )
    return np.zeros(shape, kind)


def _pair_state(inputs: Examples, outputs: Examples, terms: int) -> dict[str, str]:
    """By name, as `h_in` and `h_out`, or by a shape that leaves no doubt. Order proves nothing."""
    if sum(each.size for each in inputs.values()) == terms or len(inputs) == 1:
        return {}
    pairs = {}
    for name, example in inputs.items():
        alike = [other for other in outputs if np.shape(outputs[other]) == example.shape]
        rivals = [other for other in inputs if inputs[other].shape == example.shape]
        namesakes = [other for other in alike if _stem(other) == _stem(name) != ""]
        if len(namesakes) == 1:
            pairs[name] = namesakes[0]
        elif len(alike) == len(rivals) == 1 and example.size != terms:
            pairs[name] = alike[0]
    return pairs


def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", TENSE.sub("", name.lower()))


def _choose_action(outputs: Examples, actuators: list[str]) -> str:
    """By name, or else the first, where Stable-Baselines3 puts it.

    Never by size: on a rig with one actuator, the value estimate would fit too.
    """
    possible = [name for name in outputs if len(outputs) == 1 or not NO_ACTION_NAME.search(name)]
    action = min(possible, key=lambda name: "action" not in name.lower(), default=None)
    if action is None or np.size(outputs[action]) != len(actuators):
        shapes = ", ".join(f"{name!r} {list(np.shape(each))}" for name, each in outputs.items())
        raise InputError(
            f"The action needs a value for each of {', '.join(actuators)}, but the policy gives "
            f"{shapes or 'only state'}. Name it with --action-output, or check the rig file."
        )
    if np.asarray(outputs[action]).dtype.kind != "f":
        raise InputError(
            "The policy's actions are discrete. Export it with the table that turns them into "
            "actuator values."
        )
    return action


def _check_known(name: str, known: Examples, kind: str) -> None:
    if name not in known:
        raise InputError(f"The policy has no {kind} {name!r}: {suggest(name, list(known))}")
