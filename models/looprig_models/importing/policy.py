"""Wraps an ONNX policy, so that the daemon can run it as it runs any controller."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from looprig_models.graph import Signal, Tick, build_controller
from looprig_models.importing.actions import Actions, Ranges, Scale
from looprig_models.importing.network import PREFIX, read_network, splice
from looprig_models.importing.observation import Observation
from looprig_models.importing.wiring import find_wiring
from looprig_models.runtime import Controller
from looprig_models.runtime.description import DESCRIPTION_KEY
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig


def import_policy(
    rig: Rig,
    policy: Path | str | bytes,
    *,
    observe: Sequence[str] | str,
    actions: Scale,
    action_ranges: Ranges | None = None,
    action_output: str | None = None,
    state: Mapping[str, str] | None = None,
) -> bytes:
    """The controller file. `state` maps recurrent inputs to outputs; each starts from zero."""
    network = read_network(policy)
    if any(entry.key == DESCRIPTION_KEY for entry in network.metadata_props):
        raise InputError("This is a looprig controller already. Start it with `looprig load`.")
    observation, scaling = Observation(rig, observe), Actions(rig, actions, action_ranges)
    wiring = find_wiring(network, observation.size, rig.actuator_names, action_output, state or {})

    def law(tick: Tick) -> Any:
        """Leaves a gap for the network: its inputs go out, and its outputs come in."""

        def give(name: str, value: Any) -> None:
            example = wiring.inputs[name]
            tick.outputs[PREFIX + name] = value.reshape(example.shape).astype(example.dtype)

        def take(name: str) -> Any:
            example = wiring.outputs[name]
            signal = Signal(tick.tape, tick.tape.input(PREFIX + name, example), example)
            return signal.astype(np.float64)

        seen, start = observation.at(tick), 0
        for name in wiring.observation:
            give(name, seen[start : start + wiring.inputs[name].size])
            start += wiring.inputs[name].size
        for name in wiring.resets:
            give(name, tick.reset)
        taken = {name: take(name) for name in dict.fromkeys(results)}
        for name, source in wiring.state.items():
            shape = wiring.inputs[name].shape
            give(name, tick.state(PREFIX + name, np.zeros(shape)))
            tick.store(PREFIX + name, taken[source].reshape(shape))
        return scaling.command(taken[wiring.action].reshape(-1))

    results = [wiring.action, *wiring.state.values()]
    origin = {
        "observe": observation.terms,
        "actions": actions,
        "action_ranges": dict(action_ranges or {}),
        "action_output": wiring.action,
        "state": wiring.state,
    }
    wrapper = build_controller(rig, law, kind="policy", preview=observation.preview, origin=origin)
    return Controller(splice(wrapper, network, wiring.inputs, results)).content
