"""Leaky integrate-and-fire neurons, as rates: the text's G[alpha e . q + J_bias]."""

import math
from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.runtime.arrays import Floats

MEMBRANE_S, REFRACTORY_S = 0.02, 0.002
PEAK_RATES_HZ = (200, 400)
INTERCEPTS = (-0.5, 0.9)


class Neurons(NamedTuple):
    encoders: Floats
    """A column for each neuron, scaled by its alpha."""
    excess: Floats
    """The bias current above the threshold."""

    @classmethod
    def draw(cls, design: Design) -> "Neurons":
        """Their onsets are spread over the joints' travel."""
        count = design.settings.neurons
        random = np.random.default_rng([design.settings.seed, 0])
        directions = random.normal(size=(design.joints, count))
        directions /= np.linalg.norm(directions, axis=0)
        intercepts = random.uniform(*INTERCEPTS, count)
        charging_s = 1 / random.uniform(*PEAK_RATES_HZ, count) - REFRACTORY_S
        alpha = 1 / np.expm1(charging_s / MEMBRANE_S) / (1 - intercepts)
        low, high = design.travel
        encoders = alpha * directions * (2 / (high - low))[:, None]
        return cls(encoders, -alpha * intercepts - (low + high) / 2 @ encoders)

    def activity(self, q: Any) -> Any:
        """A row of spikes per membrane time. Single precision is ample, and twice as fast."""
        # Between spikes lie log(1 + 1 / excess) + log(rest), and one logarithm holds both.
        rest = np.float32(math.exp(REFRACTORY_S / MEMBRANE_S))
        encoders, bias = (each.astype(np.float32) / rest for each in self)
        excess = q.astype(np.float32).reshape(1, -1) @ encoders + bias
        # A silent neuron takes for ever to charge, which makes its rate exactly zero.
        interval = np.log(rest + np.reciprocal(np.maximum(excess, np.float32(0))))
        return np.reciprocal(interval).astype(float)
