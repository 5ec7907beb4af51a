"""The feedback of the text: P, PD or PID, at the joints or through the Jacobian's transpose."""

from typing import Any

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import dynamics
from looprig_models.adaptive.kinematics import kinematics
from looprig_models.adaptive.probing import probing_speed
from looprig_models.graph import Tick

JOINT_STIFFNESS, HAND_STIFFNESS = 25.0, 300.0
INTEGRAL_PER_S = 1.4
HAND_OVER_S = 0.1


def classic_command(tick: Tick, design: Design) -> Any:
    """tau = s + Y_d theta_d, with s = K_p J' (x_d - x) - K_v q' and theta_d following Y_d' s."""
    settings, q = design.settings, design.angles(tick.y)
    arm, load = kinematics(tick, design, q), dynamics(tick, design, q)
    target = tick.state("target", seed=arm.hand)
    target = target + design.smoothing(settings.target_filter_s) * (tick.r[0] - target)
    tick.store("target", target)
    error = target - arm.hand
    if design.tracks_joints:
        kp, pull = settings.kp or JOINT_STIFFNESS, error
    else:
        kp, pull = settings.kp or HAND_STIFFNESS, error @ arm.jacobian
    feedback = kp * design.direction * pull
    if arm.doubt is not None:
        feedback = feedback + design.damping() * probing_speed(tick, design, arm.doubt, error)
    if settings.feedback != "p":
        feedback = feedback - design.damping() * design.speed_per_lead * design.speed_lead(tick)

    # The offset makes taking over bumpless. It then fades, or goes on as the PID's integral.
    wanted = feedback + load.torque
    offset = tick.state("offset", seed=tick.applied - wanted)
    command, unsaturated = design.saturate(wanted + offset)
    if settings.feedback == "pid":
        ki = INTEGRAL_PER_S * kp if settings.ki is None else settings.ki
        tick.store("offset", offset + ki * design.period_s * design.direction * unsaturated * pull)
    else:
        tick.store("offset", offset * (1 - design.smoothing(HAND_OVER_S)))
    if load.learn:
        load.learn(settings.learning_rate * design.period_s * unsaturated * feedback)
    return command
