"""The text's tau_d: what offsets gravity and other loads (its steps 4 to 6)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.graph import Tick
from looprig_models.runtime.arrays import Floats

GRAVITY = 9.81
MEMBRANE_S, REFRACTORY_S = 0.02, 0.002
PEAK_RATES_HZ = (200, 400)
INTERCEPTS = (-1.0, 0.9)


class Dynamics(NamedTuple):
    torque: Any
    learn: Callable[[Any], None] | None = None
    """Takes the torque by which the term should grow at this posture."""


class Neurons(NamedTuple):
    """Leaky integrate-and-fire neurons, as rates: the text's G[alpha e . q + J_bias]."""

    encoders: Floats
    """Scaled by each neuron's alpha; a column for each."""
    excess: Floats
    """The bias current above the threshold."""

    @classmethod
    def draw(cls, design: Design) -> "Neurons":
        count = design.settings.neurons
        random = np.random.default_rng([design.settings.seed, 0])
        directions = random.normal(size=(design.joints, count))
        directions /= np.linalg.norm(directions, axis=0)
        intercepts = random.uniform(*INTERCEPTS, count)
        peak_excess = 1 / np.expm1(
            (1 / random.uniform(*PEAK_RATES_HZ, count) - REFRACTORY_S) / MEMBRANE_S
        )
        alpha = peak_excess / (1 - intercepts)
        low, high = design.travel
        encoders = alpha * directions * (2 / (high - low))[:, None]
        return cls(encoders, -alpha * intercepts - (low + high) / 2 @ encoders)

    def activity(self, q: Any) -> Any:
        """A row of rates, in units of 1 / MEMBRANE_S. Single precision is ample, and twice as fast."""
        # The interval is log(1 + 1 / excess) + log(rest), and one logarithm holds both.
        rest = np.float32(math.exp(REFRACTORY_S / MEMBRANE_S))
        encoders, bias = (each.astype(np.float32) / rest for each in self)
        excess = q.astype(np.float32).reshape(1, -1) @ encoders + bias
        # A silent neuron takes for ever to charge, which makes its rate exactly zero.
        excess = excess.emit("Relu", [excess], excess.example)
        return np.reciprocal(np.log(rest + np.reciprocal(excess))).astype(float)


def dynamics(tick: Tick, design: Design, q: Any) -> Dynamics:
    kind, joints = design.settings.dynamics, design.joints
    if kind == "none":
        return Dynamics(np.zeros(joints))
    if kind == "neurons":
        activity = Neurons.draw(design).activity(q)
        energy = activity.emit("ReduceSumSquare", [activity], np.zeros(()), keepdims=0)
        return _decoded(tick, joints, activity, energy + 1)
    cosines = np.cos(np.tri(joints) @ q)
    if kind == "gravity":
        return Dynamics(design.direction[:, None] * _gravity_constants(design) @ cosines)
    if kind == "outer":
        return _decoded(tick, joints, cosines)
    constants = tick.learned("dynamics", np.zeros(joints))
    return Dynamics(
        constants * cosines, lambda more: tick.store("dynamics", constants + cosines * more)
    )


def _decoded(tick: Tick, joints: int, functions: Any, energy: Any = None) -> Dynamics:
    """The outer-product rule. Dividing by `energy` frees its rate from the number of neurons."""
    decoders = tick.learned("dynamics", np.zeros((joints, functions.size)))

    def learn(more: Any) -> None:
        more = more if energy is None else more / energy
        tick.store("dynamics", decoders + more.reshape(-1, 1) * functions)

    return Dynamics((decoders * functions).sum(axis=1), learn)


def _gravity_constants(design: Design) -> Floats:
    """A joint carries every link beyond it, which the text's formula leaves out."""
    lengths, masses = design.for_each_joint("lengths"), design.for_each_joint("masses")
    carried = np.cumsum(masses[::-1])[::-1] - masses / 2
    constants: Floats = np.tri(design.joints).T * GRAVITY * carried * lengths
    return constants
