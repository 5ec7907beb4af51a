"""The feedback of the text: P, PD or PID, at the joints or through the Jacobian's transpose."""

from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import Dynamics
from looprig_models.adaptive.filters import low_pass
from looprig_models.adaptive.kinematics import Kinematics
from looprig_models.graph import Tick

JOINT_STIFFNESS, HAND_STIFFNESS = 25.0, 300.0
INTEGRAL_PER_S = 1.4
HAND_OVER_S = 0.1


def classic_command(tick: Tick, design: Design, speed: Any, arm: Kinematics, load: Dynamics) -> Any:
    """tau = s + Y_d theta_d, with s = K_p J' (x_d - x) - K_v q' and theta_d following Y_d' s."""
    settings, target = design.settings, tick.r[0]
    if settings.target_filter_s:
        smoothing = design.smoothing(settings.target_filter_s)
        target = low_pass(tick, "target", target, smoothing, seed=arm.hand)
    error = target - arm.hand
    if design.tracks_joints:
        kp = settings.kp or JOINT_STIFFNESS
    else:
        kp, error = settings.kp or HAND_STIFFNESS, error @ arm.jacobian
    feedback = kp * design.direction * error
    if settings.feedback != "p":
        feedback = feedback - design.damping() * design.direction * speed

    # The offset makes taking over bumpless. It then fades, or goes on as the PID's integral.
    wanted = feedback + load.torque
    offset = tick.state("offset", seed=tick.applied - wanted)
    command, unsaturated = design.saturate(wanted + offset)
    if settings.feedback == "pid":
        ki = INTEGRAL_PER_S * kp if settings.ki is None else settings.ki
        step = ki * design.period_s * design.direction * error
        tick.store("offset", offset + np.where(unsaturated, step, 0.0))
    else:
        tick.store("offset", offset * (1 - design.smoothing(HAND_OVER_S)))
    if load.learn:
        load.learn(np.where(unsaturated, settings.learning_rate * design.period_s * feedback, 0.0))
    return command
