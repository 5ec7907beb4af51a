"""The text's tau_d = Y_d theta_d: what offsets gravity and other loads (its steps 4 to 6)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.neurons import Neurons
from looprig_models.graph import Tick
from looprig_models.graph.functions import sum_of_squares
from looprig_models.runtime.arrays import Floats

GRAVITY = 9.81


class Dynamics(NamedTuple):
    torque: Any
    learn: Callable[[Any], None] | None = None
    """Takes the torque by which the term should grow at this posture."""


def load_functions(design: Design, q: Any) -> Any:
    """Y_d: a row that all joints share or, in the diagonal form, one value for each joint."""
    if design.settings.dynamics == "neurons":
        return Neurons.draw(design).activity(q)
    cosines = np.cos(np.tri(design.joints) @ q)
    return cosines.reshape(-1, 1) if design.settings.dynamics == "diagonal" else cosines


def dynamics(tick: Tick, design: Design, q: Any) -> Dynamics:
    kind = design.settings.dynamics
    if kind == "none":
        return Dynamics(np.zeros(design.joints))
    functions = load_functions(design, q)
    if kind == "gravity":
        return Dynamics(design.direction[:, None] * _gravity_constants(design) @ functions)
    decoders = tick.learned("dynamics", np.zeros((design.joints, functions.shape[-1])))

    def learn(more: Any) -> None:
        if kind == "neurons":  # This frees the rate from the number of neurons.
            more = more / sum_of_squares(functions)
        tick.store("dynamics", decoders + more.reshape(-1, 1) * functions)

    # onnxruntime does this several times as fast as the matrix product.
    return Dynamics((decoders * functions).sum(axis=1), learn)


def _gravity_constants(design: Design) -> Floats:
    """A joint carries every link beyond it, which the text's formula leaves out."""
    lengths, masses = design.for_each_joint("lengths"), design.for_each_joint("masses")
    carried = np.cumsum(masses[::-1])[::-1] - masses / 2
    constants: Floats = np.tri(design.joints).T * GRAVITY * carried * lengths
    return constants
