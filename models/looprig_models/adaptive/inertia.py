"""The inertia matrix near the present posture, learned from quick changes of torque."""

from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import low_pass_chain
from looprig_models.graph import Tick

BAND_S = 0.02
LEARNING_PER_S = 15.0
LEAST_ACCELERATION = 2.0
"""In rad/s^2. Below it, the encoders' steps would teach more than the arm does."""


def learned_inertia(tick: Tick, design: Design, q: Any) -> Any:
    """Normalised least mean squares on torque = M q'', both through one band-pass.

    With L a low-pass, the band is L L (1 - L), which gravity and friction hardly reach.
    """
    smoothing = design.smoothing(BAND_S)
    angles = low_pass_chain(tick, "band_angles", q, smoothing, 3)
    torques = low_pass_chain(tick, "band_torques", tick.applied, smoothing, 3)
    acceleration = np.array([1, -3, 3, -1]) / BAND_S**2 @ angles
    torque = np.array([0, 0, 1, -1]) @ torques

    inertia = tick.learned("inertia", np.zeros((design.joints, design.joints)))
    energy = acceleration @ acceleration
    step = LEARNING_PER_S * design.period_s / energy
    miss = np.where(energy > LEAST_ACCELERATION**2, step, 0.0) * (torque - inertia @ acceleration)
    tick.store("inertia", inertia + np.outer(miss, acceleration))
    return inertia
