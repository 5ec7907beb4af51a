"""The feedback of the text: P, PD or PID, at the joints or through the Jacobian's transpose."""

from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import dynamics
from looprig_models.adaptive.kinematics import kinematics
from looprig_models.adaptive.probing import probing_speed
from looprig_models.graph import Tick
from looprig_models.graph.affine import Parts, fuse

JOINT_STIFFNESS, HAND_STIFFNESS = 25.0, 300.0
INTEGRAL_PER_S = 1.4
HAND_OVER_S = 0.1


def classic_command(tick: Tick, design: Design) -> Any:
    """tau = s + Y_d theta_d, with s = K_p J' (x_d - x) - K_v q' and theta_d following Y_d' s."""
    settings, q = design.settings, design.angles(tick.y)
    arm, load = kinematics(tick, design, q), dynamics(tick, design, q)
    kp = settings.kp or _usual_stiffness(design)
    kv = 0.0 if settings.feedback == "p" else design.damping()

    def filter_and_weigh(r: Any, hand: Any, q: Any, filtered: Any) -> Parts:
        target, trailing = np.split(filtered, [len(hand)])
        target = target + design.smoothing(settings.target_filter_s) * (r[0] - target)
        speed = design.speed_per_lead * (q - trailing)
        filtered = np.concatenate([target, trailing + design.period_s * speed])
        return {"force": kp * (target - hand), "braking": kv * speed, "filtered": filtered}

    filtered = tick.state("filtered", seed=np.concatenate([arm.hand, q]))
    parts = fuse(filter_and_weigh, r=tick.r, hand=arm.hand, q=q, filtered=filtered)
    tick.store("filtered", parts["filtered"])
    pull = parts["force"] if design.tracks_joints else parts["force"] @ arm.jacobian
    pull = design.direction * pull
    feedback = pull - parts["braking"]
    if arm.doubt is not None:
        probing = probing_speed(tick, design, arm.doubt, parts["force"] / kp)
        feedback = feedback + design.damping() * probing

    # The offset makes taking over bumpless. It then fades, or goes on as the PID's integral.
    wanted = feedback + load.torque
    offset = tick.state("offset", seed=tick.applied - wanted)
    command, unsaturated = design.saturate(wanted + offset)
    if settings.feedback == "pid":
        rate = INTEGRAL_PER_S if settings.ki is None else settings.ki / kp
        tick.store("offset", offset + rate * design.period_s * unsaturated * pull)
    else:
        tick.store("offset", offset * (1 - design.smoothing(HAND_OVER_S)))
    if load.learn:
        load.learn(settings.learning_rate * design.period_s * unsaturated * feedback)
    return command


def _usual_stiffness(design: Design) -> Any:
    """In the tracked sensors' units, which may be degrees or pixels."""
    if design.tracks_joints:
        return JOINT_STIFFNESS / design.radian
    return HAND_STIFFNESS / design.reach.mean() ** 2
