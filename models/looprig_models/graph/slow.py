"""A part of a control law that runs only at every few ticks, as a branch of the graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.compose

from looprig_models.graph.affine import Packing
from looprig_models.graph.law import Tick
from looprig_models.graph.signal import example_of
from looprig_models.graph.tape import Tape
from looprig_models.runtime.description import LEARNED, NEXT, STATE
from looprig_protocol.rig import Rig

PACKED = "slow"


def every(
    tick: Tick, rig: Rig, ticks: int, law: Callable[[Tick], Sequence[Any]]
) -> tuple[Any, list[Any]]:
    """Runs `law` on taking over and then once in `ticks`. Gives its results' age, and them.

    `law` gets a tick of its own, with states and learned values but no tables, and may use no
    signal from outside it. Each value that leaves a branch costs time at every tick, so the
    results and the states travel as one vector.
    """
    preview = len(tick.r) - 1
    survey = Tick(rig, preview)
    results = {f"result {index}": each for index, each in enumerate(law(survey))}
    states = {
        name.removeprefix(NEXT + STATE): value
        for name, value in survey.outputs.items()
        if name.startswith(NEXT + STATE)
    }
    packing = Packing(results | states)
    slow = _PackedTick(rig, preview, packing)
    slow.parts |= dict(zip(results, law(slow), strict=True))
    written = {STATE + PACKED: packing.pack(slow.parts)}
    written |= {name: slow.outputs[NEXT + name] for name in slow.initial}

    tick.state(PACKED, seed=np.zeros(packing.size))
    for name, initial in slow.initial.items():
        tick.learned(name.removeprefix(LEARNED), initial)
    age = tick.state("slow_age", seed=0.0)
    tick.store("slow_age", age.emit("Mod", [age + 1, float(ticks)], age.example, fmod=1))
    examples = {name: example_of(value) for name, value in written.items()}
    outcome = age.emit(
        "If",
        [age == 0],
        list(examples.values()),
        then_branch=_branch(
            slow.tape, {n: slow.y.name_of(v) for n, v in written.items()}, examples
        ),
        else_branch=_branch(Tape(), {name: name for name in written}, examples),
    )
    for name, value in zip(written, outcome, strict=True):
        tick.store(name.partition(".")[2], value)
    held = Packing(results)
    return age, list(held.unpack(np.split(outcome[0], [held.size])[0]).values())


class _PackedTick(Tick):
    def __init__(self, rig: Rig, preview: int, packing: Packing) -> None:
        super().__init__(rig, preview)
        self.parts = packing.unpack(self._input(STATE + PACKED, np.zeros(packing.size)))

    def state(self, name: str, seed: Any) -> Any:
        self.parts[name] = np.where(self.reset, seed, self.parts[name])
        return self.parts[name]

    def store(self, name: str, value: Any) -> None:
        if name in self.parts:
            self.parts[name] = value
        else:
            super().store(name, value)


def _branch(tape: Tape, sources: dict[str, str], examples: dict[str, Any]) -> onnx.GraphProto:
    """A branch has no inputs of its own: it reads the whole graph's by name."""
    outputs = {f"slow.{name}": (source, examples[name]) for name, source in sources.items()}
    graph = tape.model(outputs, keep=set()).graph
    del graph.input[:]
    return onnx.compose.add_prefix_graph(graph, "branch.")
