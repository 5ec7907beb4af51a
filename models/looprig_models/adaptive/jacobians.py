"""The forms that the text gives the Jacobian (its steps 7 and 8, and the two it leaves open)."""

import math
from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

MOST_DEFAULT_FEATURES = 128


class Form(NamedTuple):
    """Every form is J = sum over i of weights[:, i] cos(angles[i] . q + phases[i]) rates[i].

    The text's theta_k and theta_X are `weights`. Row i of its Z_j is that cosine times
    rates[i, j], and Y_k is the sum of Z_j times joint j's speed.
    """

    angles: Floats
    phases: Floats
    """One row where the hand's dimensions share their functions, or a row for each."""
    rates: Floats
    weights: Floats
    """Before any learning."""

    def functions(self, q: Any) -> Any:
        return np.cos(self.angles @ q + self.phases)

    def jacobian(self, weights: Any, functions: Any) -> Any:
        return (weights * functions) @ self.rates


def form_of(design: Design) -> Form:
    kind, joints, dimensions = design.settings.jacobian, design.joints, len(design.reach)
    headings = np.tri(joints)
    if kind == "random":
        # Z_j is the slope along joint j of random waves, so J is the slope of one smooth map.
        count = design.settings.features or min(8 * 2**joints, MOST_DEFAULT_FEATURES)
        random = np.random.default_rng([design.settings.seed, 1])
        waves = random.normal(size=(count, joints))
        phases = random.uniform(0, math.tau, (1, count))
        return Form(waves, phases, waves * math.sqrt(2 / count), np.zeros((dimensions, count)))
    if kind == "decoded":
        # X holds each heading's sine and cosine, and each joint has its own decoders for them.
        angles = np.tile(headings, (2 * joints, 1))
        phases = np.tile(np.repeat([-math.pi / 2, 0], joints), (1, joints))
        rates = np.repeat(np.eye(joints), 2 * joints, axis=0)
        return Form(angles, phases, rates, np.zeros((dimensions, len(angles))))
    if dimensions != 2:
        raise InputError(
            f"The {kind!r} Jacobian is that of a planar arm, with x and y tracked. Use 'random'."
        )
    guess = np.full(joints, design.reach.mean() / (2 * joints))
    lengths = design.for_each_joint("lengths") if kind == "known" else guess
    minus_sine_and_cosine = np.repeat([[math.pi / 2], [0]], joints, axis=1)
    return Form(headings, minus_sine_and_cosine, headings, np.tile(lengths, (2, 1)))
