"""A controller's filters as one linear system with a few products round it.

However many filters, observers and blends there are, they cost about a dozen nodes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from looprig_models.graph.affine import Packing, Parts, fuse
from looprig_models.graph.law import Tick

NEAR_ZERO = 1e-100
"""States decay to this. Near zero itself they would be subnormal, which is slow to multiply."""


class Gate(NamedTuple):
    """`value` times the share that `level` is of `full`, within 0 to 1. Both fit `value`."""

    value: Any
    level: Any
    full: Any = 1.0


class Step(NamedTuple):
    """All by name, and affine in the state and the inputs. The first three are the next state."""

    carried: Parts
    gates: dict[str, Gate]
    squares: Parts
    outputs: Parts

    def merged(self, other: "Step") -> "Step":
        return Step(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))


class LinearCore:
    """`start(**inputs)` gives the state on taking over, and `advance(state, **inputs)` a Step.

    Read `outputs` and `gate`, then `store` the parts of the state that a Step does not give.
    """

    def __init__(
        self, tick: Tick, start: Callable[..., Parts], advance: Callable[..., Step], **inputs: Any
    ) -> None:
        examples = {name: signal.example for name, signal in inputs.items()}
        first = start(**examples)
        step = advance(first, **examples)
        given = [*step.carried, *step.gates, *step.squares]
        self._tick, self._rest = tick, [name for name in first if name not in given]
        layout = Packing({name: first[name] for name in given + self._rest})

        def flat_step(state: Any, **values: Any) -> Parts:
            carried, gates, squares, outputs = advance(layout.unpack(state), **values)
            value, level, full = zip(
                *(np.broadcast_arrays(*g) for g in gates.values()), strict=True
            )
            groups = [carried.values(), value, level, full, squares.values()]
            joined = [np.concatenate([np.ravel(each) for each in group]) for group in groups]
            joined[0] += NEAR_ZERO
            return outputs | {f"core.{index}": each for index, each in enumerate(joined)}

        seed = fuse(lambda **values: {"state": layout.pack(start(**values))}, **inputs)
        self.outputs = fuse(flat_step, state=tick.state("core", seed["state"]), **inputs)
        carried, value, level, full, roots = (self.outputs.pop(f"core.{n}") for n in range(5))
        self._gated = value * np.clip(level / full, 0, 1)
        self._next = [carried, self._gated, roots * roots]
        gates = Packing({name: first[name] for name in step.gates})
        self._gate_places = gates.unpack(np.arange(gates.size))

    def gate(self, name: str) -> Any:
        """Its value at this tick, which `advance` is given only at the next."""
        return self._gated[self._gate_places[name]]

    def store(self, **rest: Any) -> None:
        parts = [np.ravel(rest[name]) for name in self._rest]
        self._tick.store("core", np.concatenate(self._next + parts))
