"""Our feedback: joint speeds from the Jacobian's inverse, held by gains that fit the inertia."""

import math
from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import Dynamics
from looprig_models.adaptive.filters import change
from looprig_models.adaptive.inertia import learned_inertia
from looprig_models.adaptive.kinematics import Kinematics
from looprig_models.graph import Tick

# Rates are multiples of the approach rate, and distances are shares of the hand's reach.
SPEED_LOOP = 3.0
INTEGRAL = 1.0
ACCELERATION_LIMIT = 0.7
POSTURE = 0.1
SHARE_OF_DAMPING = 0.5
PLAN_S = 0.012
FASTEST_TARGET_PER_S = 4.0
LEAST_DAMPING, DAMPING_BY_ERROR = 1e-3, 0.5
PROBE_HZ = (2.0, 4.0)
PROBE_SPEED = 1.5
PROBING_ERROR = 0.05
PROBING_DOUBT = 0.05


def resolved_command(
    tick: Tick, design: Design, q: Any, speed: Any, arm: Kinematics, load: Dynamics
) -> Any:
    """tau = s + integral + Y_d theta_d + M q_r'', with s = (K_v + rate M)(q_r' - q').

    The text's J' closes an error at a pace that varies fifty-fold with direction, and its fixed
    K_v suits one payload. Here the neurons take over from the integral instead of learning from
    s, so they learn lasting loads and little of each reach's transient.
    """
    rate, period_s = design.settings.approach_rate, design.period_s
    planned = tick.state("planned_speed", seed=np.zeros(design.joints))
    limit = ACCELERATION_LIMIT * rate**2
    gap = _wanted_speed(tick, design, q, arm) - planned
    acceleration = np.clip(gap / (PLAN_S + period_s), -limit, limit)
    planned = planned + period_s * acceleration
    tick.store("planned_speed", planned)

    inertia, lag = learned_inertia(tick, design, q), planned - speed
    damping = np.diag(SHARE_OF_DAMPING * design.damping() * design.direction)
    feedback = (damping + SPEED_LOOP * rate * inertia) @ lag
    wanted = feedback + inertia @ acceleration + load.torque
    integral = tick.state("integral", seed=tick.applied - wanted)
    command, unsaturated = design.saturate(wanted + integral)
    integral = integral + np.where(unsaturated, INTEGRAL * rate * period_s * feedback, 0.0)
    if load.learn:
        taken_over = design.settings.learning_rate * period_s * integral
        load.learn(taken_over)
        integral = integral - taken_over
    tick.store("integral", integral)
    return command


def _wanted_speed(tick: Tick, design: Design, q: Any, arm: Kinematics) -> Any:
    rate, target = design.settings.approach_rate, tick.r[0]
    error = target - arm.hand
    # A step of the target is no speed to follow.
    fastest = FASTEST_TARGET_PER_S * design.reach.max()
    target_speed = np.clip(change(tick, "last_target", target) / design.period_s, -fastest, fastest)
    velocity = rate * error + target_speed
    if design.tracks_joints:
        speed = np.clip(velocity / design.radian, -rate / 2, rate / 2)
    else:
        speed = _resolve(tick, design, q, arm, velocity, design.size_squared(error))
    if np.isfinite(design.limits).any():
        margin = 0.02 * (design.travel[1] - design.travel[0])
        low, high = design.limits[0] + margin, design.limits[1] - margin
        speed = np.clip(speed, rate / 2 * (low - q), rate / 2 * (high - q))
    return speed


def _resolve(
    tick: Tick, design: Design, q: Any, arm: Kinematics, velocity: Any, error_squared: Any
) -> Any:
    """Damped least squares. Damping that grows with the error also bounds the joints' speed."""
    jacobian, drift = arm.jacobian, None
    if design.joints > len(design.reach):
        # The spare joints lean towards the middle of their travel, so that they do not wander.
        drift = POSTURE * design.settings.approach_rate * (design.travel.mean(axis=0) - q)
        velocity = velocity - jacobian @ drift
    damping = (LEAST_DAMPING + DAMPING_BY_ERROR * error_squared) * np.diag(design.reach**2)
    speed = solve(jacobian @ jacobian.T + damping, velocity) @ jacobian
    if drift is not None:
        speed = speed + drift
    if arm.doubt is not None:
        need = np.clip(error_squared / PROBING_ERROR**2, 0, 1)
        need = need * np.clip(arm.doubt / PROBING_DOUBT, 0, 1)
        speed = speed + PROBE_SPEED * need * _probe(tick, design)
    return speed


def _probe(tick: Tick, design: Design) -> Any:
    """A wiggle at each joint's own frequency. A Jacobian of zero would never move the arm."""
    phase = tick.state("probe_phase", seed=np.zeros(design.joints))
    hertz = np.linspace(*PROBE_HZ, design.joints, endpoint=False)
    tick.store("probe_phase", phase + math.tau * design.period_s * hertz)
    return np.sin(phase)


def solve(matrix: Any, vector: Any) -> Any:
    """By Faddeev and LeVerrier's recursion for the adjugate, since ONNX has no solver."""
    identity = np.eye(len(vector))
    adjugate, product = identity, matrix
    for order in range(1, len(vector)):
        adjugate = (product * (identity / order)).sum() * identity - product
        product = matrix @ adjugate
    return adjugate @ vector / (product * (identity / len(vector))).sum()
