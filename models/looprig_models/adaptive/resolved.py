"""Our feedback: joint speeds from the Jacobian's inverse, held by gains that fit the inertia."""

from functools import partial
from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import dynamics
from looprig_models.adaptive.filters import change
from looprig_models.adaptive.inertia import learned_inertia, tolerated_damping
from looprig_models.adaptive.kinematics import Kinematics, kinematics
from looprig_models.adaptive.probing import probing_speed
from looprig_models.graph import Prepared, Tick
from looprig_models.graph.slow import every

# Multiples of the approach rate, or for the acceleration of its square.
SPEED_LOOP = 3.0
INTEGRAL = 1.0
ACCELERATION_LIMIT = 0.7
POSTURE = 0.1

LEAST_HOLDING_RATE = 8.0
TOLERATED_LAG_S = 0.02
PLAN_S = 0.012
SLOWING = 8.0
"""A Jacobian that is wrong all the time divides the approach rate by one more than this."""
# Distances are shares of the hand's reach.
FASTEST_TARGET_PER_S = 4.0
LEAST_DAMPING, DAMPING_BY_ERROR = 1e-3, 0.5
MARGIN = 0.02
"""The share of a joint's travel that stays free before each limit."""


def resolved_command(tick: Tick, design: Design) -> Any:
    """tau = s + integral + Y_d theta_d + M q_r'', with s = (K_v + rate M)(q_r' - q').

    The text's J' closes an error at a pace that varies fifty-fold with direction, and its fixed
    K_v suits one payload. Only the damping needs every tick; the rest is planned more slowly.
    """
    age, plan = every(tick, design.rig, design.ticks, partial(_plan, design))
    torque, slope, damping, gain = plan
    q = design.angles(tick.y)
    trailing = tick.state("trailing_angles", seed=q)
    lead = q - trailing
    trailing = trailing + design.speed_per_lead * design.rig.period_s * lead
    tick.store("trailing_angles", trailing)
    if design.ticks == 1:  # So slow a loop has time to plan first, and a tick's wait would tell.
        return torque - damping @ lead
    return Prepared(torque + (age + 1) * slope + damping @ trailing, gain)


def _plan(design: Design, tick: Tick) -> tuple[Any, Any, Any, Any]:
    """Until the next plan: the torque at rest, its growth each tick, and the damping.

    The damping comes twice: for the joints' low-passed angles, and as a gain on the sensors.
    """
    haste, period_s = design.haste(TOLERATED_LAG_S), design.period_s
    rate = haste * design.settings.approach_rate
    q = design.angles(tick.y)
    arm, load = kinematics(tick, design, q), dynamics(tick, design, q)
    planned = tick.state("planned_speed", seed=np.zeros(design.joints))
    limit = ACCELERATION_LIMIT * rate**2
    gap = _wanted_speed(tick, design, q, arm, rate) - planned
    acceleration = np.clip(gap / (PLAN_S + period_s), -limit, limit)
    tick.store("planned_speed", planned + period_s * acceleration)

    holding_rate = max(rate, haste * LEAST_HOLDING_RATE)  # A gentler arm must not be a softer one.
    inertia = learned_inertia(tick, design, q)
    speed = change(tick, "last_angles", q) / period_s
    damping = tolerated_damping(tick, design, speed) + SPEED_LOOP * holding_rate * inertia
    pushing, braking = damping @ planned, damping @ speed
    torque = pushing + inertia @ acceleration + load.torque
    integral = tick.state("integral", seed=tick.applied - torque)
    torque = torque + integral
    _, unsaturated = design.saturate(torque - braking)
    integral = integral + INTEGRAL * holding_rate * period_s * unsaturated * (pushing - braking)
    if load.learn:
        # The neurons take over from the integral instead of learning from s, so they learn
        # lasting loads and little of each reach's transient.
        share = design.settings.learning_rate * period_s * _is_learning(tick, design)
        taken_over = share * integral
        load.learn(taken_over)
        integral = integral - taken_over
    tick.store("integral", integral)
    slope, on_lead = damping @ acceleration * design.rig.period_s, damping * design.speed_per_lead
    to_angles = np.eye(len(tick.y))[design.joint_indices] / design.radian[:, None]
    return torque, slope, on_lead, on_lead @ -to_angles


def _is_learning(tick: Tick, design: Design) -> Any:
    """A learned clock stands still while learning is frozen, and the integral must then stay."""
    clock = tick.learned("time_learning_s", 0.0)
    tick.store("time_learning_s", clock + design.period_s)
    return change(tick, "last_clock", clock) > 0


def _wanted_speed(tick: Tick, design: Design, q: Any, arm: Kinematics, rate: Any) -> Any:
    target = tick.r[0]
    error = target - arm.hand
    # A step of the target is no speed to follow.
    fastest = FASTEST_TARGET_PER_S * design.reach
    target_speed = np.clip(change(tick, "last_target", target) / design.period_s, -fastest, fastest)
    if arm.caution is not None:
        rate = rate / (1 + SLOWING * arm.caution)
    velocity = rate * error + target_speed
    if design.tracks_joints:
        speed = np.clip(velocity / design.radian, -rate / 2, rate / 2)
    else:
        speed = _resolve(design, q, arm.jacobian, velocity, design.size_squared(error))
    if arm.doubt is not None:
        speed = speed + probing_speed(tick, design, arm.doubt, error)
    if np.isfinite(design.limits).any():
        margin = MARGIN * (design.travel[1] - design.travel[0])
        low, high = design.limits[0] + margin, design.limits[1] - margin
        speed = np.clip(speed, rate / 2 * (low - q), rate / 2 * (high - q))
    return speed


def _resolve(design: Design, q: Any, jacobian: Any, velocity: Any, error_squared: Any) -> Any:
    """Damped least squares. Damping that grows with the error also bounds the joints' speed."""
    drift = np.zeros(design.joints)
    if design.joints > len(design.reach):
        # The spare joints lean towards the middle of their travel, so that they do not wander.
        drift = POSTURE * design.settings.approach_rate * (design.travel.mean(axis=0) - q)
        velocity = velocity - jacobian @ drift
    damping = (LEAST_DAMPING + DAMPING_BY_ERROR * error_squared) * np.diag(design.reach**2)
    return drift + solve(jacobian @ jacobian.T + damping, velocity) @ jacobian


def solve(matrix: Any, vector: Any) -> Any:
    """By Faddeev and LeVerrier's recursion for the adjugate, since ONNX has no solver."""
    identity = np.eye(len(vector))
    adjugate, product = identity, matrix
    for order in range(1, len(vector)):
        adjugate = (product * (identity / order)).sum() * identity - product
        product = matrix @ adjugate
    return adjugate @ vector / (product * (identity / len(vector))).sum()
