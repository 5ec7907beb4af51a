"""How heavy the arm is near its present posture, and so which gains it can take."""

from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import change, low_pass_chain
from looprig_models.graph import Tick
from looprig_models.graph.functions import sum_of_squares

BAND_S = 0.02
LEARNING_PER_S = 15.0
# Below these, in radians and seconds, the sensors' noise would teach more than the arm does.
LEAST_SPEED, LEAST_ACCELERATION = 0.2, 2.0
SHAKING = 1500.0
"""In rad/s^2: far above what a reach asks for, or a step of a 1,024-count encoder feigns."""
DAMPING_SHARES = (0.05, 0.5)
TOLERATED_LAG_S = 0.012
"""In a later loop the same damping shakes the arm, and more slowly."""
BACKING_OFF_S, RECOVERY_S = 0.1, 300.0


def learned_inertia(tick: Tick, design: Design, q: Any) -> Any:
    """Normalised least mean squares on torque = M q'', both through one band-pass.

    With L a low-pass, the band is L L (1 - L), which gravity and friction hardly reach.
    """
    smoothing = design.smoothing(BAND_S)
    angles = low_pass_chain(tick, "band_angles", q, smoothing, 3)
    # A second difference describes the moment one step ago.
    earlier = tick.applied - change(tick, "last_applied", tick.applied)
    torques = low_pass_chain(tick, "band_torques", earlier, smoothing, 3)
    speed = np.array([0, 1, 0, -1]) / (2 * BAND_S) @ angles
    acceleration = np.array([1, -3, 3, -1]) / BAND_S**2 @ angles
    torque = np.array([0, 0, 1, -1]) @ torques

    inertia = tick.learned("inertia", np.zeros((design.joints, design.joints)))
    energy = sum_of_squares(acceleration)
    excited = (energy > LEAST_ACCELERATION**2) & (sum_of_squares(speed) > LEAST_SPEED**2)
    step = np.where(excited, LEARNING_PER_S * design.period_s / energy, 0.0)
    miss = torque - inertia @ acceleration
    tick.store("inertia", inertia + np.outer(step * miss, acceleration))
    return inertia


def tolerated_damping(tick: Tick, design: Design, speed: Any) -> Any:
    """A share of K_v, which backs off while the arm shakes, as one too light for it does."""
    haste = design.haste(TOLERATED_LAG_S)
    least, most = haste * np.array(DAMPING_SHARES)
    share = tick.learned("damping_share", most)
    acceleration = change(tick, "last_speed", speed) / design.period_s
    shaking = sum_of_squares(acceleration) > (haste * SHAKING) ** 2
    lower = share + design.smoothing(BACKING_OFF_S) * (least - share)
    higher = share + design.smoothing(RECOVERY_S) * (most - share)
    tick.store("damping_share", np.where(shaking, lower, higher))
    return share * np.diag(design.damping())
