"""Where the hand is and how it follows the joints, learned while they move."""

from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import change
from looprig_models.adaptive.jacobians import Form, form_of
from looprig_models.graph import Tick
from looprig_protocol.rig.adaptive import LONGEST_CAMERA_DELAY_S

# Distances are shares of the hand's reach.
MEMORY_S = 0.1
"""The rule compares movements over about this long."""
LEAST_MOVEMENT_RAD = 0.003
MISFIT = 0.01
"""How far a good model's prediction may be off."""
DRIFT_PER_S = 1e-3
SURPRISING_SHARE = 0.25
REOPENING_PER_S = 3.0
JUMP = 0.04
LONGEST_LEVER = 3.0
DELAY_LEARNING_S = 0.03
USUAL_CAMERA_DELAY_S = 0.05
TRACKING_RULE_RATE = 0.3


class Kinematics(NamedTuple):
    hand: Any
    jacobian: Any = None
    """None where the joints themselves are tracked."""
    doubt: Any = None
    """For each joint, the variance of its column of the Jacobian, where that is learned."""


def kinematics(tick: Tick, design: Design, q: Any, speed: Any) -> Kinematics:
    if design.tracks_joints:
        return Kinematics(tick.tracked)
    form, settings = form_of(design), design.settings
    functions = form.functions(q)
    known = settings.jacobian == "known"
    weights = form.weights if known else tick.learned("kinematics", form.weights)
    jacobian = form.jacobian(weights, functions)
    delay_s = settings.camera_delay_s
    if delay_s is None:
        delay_s = USUAL_CAMERA_DELAY_S * any(sensor.outside for sensor in design.rig.tracked)
    late = bool(delay_s)
    predicts = not known and settings.kinematic_rule == "prediction"
    moved = change(tick, "last_hand", tick.tracked) if late or predicts else None

    if known or settings.kinematic_rule == "tracking":
        if not known:
            # The text's L_k Y_k' K_p (x_d - x), with the sign of the paper that it cites.
            error = (tick.tracked - tick.r[0]).reshape(-1, 1)
            step = error * functions * (TRACKING_RULE_RATE * design.period_s * form.rates @ speed)
            bound = LONGEST_LEVER * design.reach[:, None]
            tick.store("kinematics", np.clip(weights + step, -bound, bound))
        if not delay_s:
            return Kinematics(tick.tracked, jacobian)
        seen = _joints_as_seen(tick, design, q, moved, np.array(delay_s))
        return Kinematics(tick.tracked + jacobian @ (q - seen), jacobian)

    delay = tick.learned("camera_delay_s", delay_s)
    seen = _joints_as_seen(tick, design, q, moved, delay)
    covariance = _learn_from_prediction(tick, design, form, weights, delay, seen, moved)
    slopes = functions.reshape(*functions.shape, 1) * form.rates
    doubt = (slopes * (covariance @ slopes)).reshape(-1, design.joints).sum(axis=0)
    return Kinematics(tick.tracked + jacobian @ (q - seen), jacobian, doubt)


def _joints_as_seen(tick: Tick, design: Design, q: Any, moved: Any, delay_s: Any) -> Any:
    """The joints at the moment that the hand's present reading shows.

    A reading that has not changed is the same picture as before.
    """
    rows = design.rig.ticks(LONGEST_CAMERA_DELAY_S)
    earlier = tick.state("joint_history", seed=np.broadcast_to(q, (rows, design.joints)))
    history = np.concatenate([q.reshape(1, -1), earlier])
    tick.store("joint_history", np.split(history, [rows])[0])
    then = history.take((delay_s * design.rig.rate_hz).astype(np.int64))
    fresh = design.size_squared(moved) > 0
    seen = np.where(fresh, then, tick.state("seen", seed=q))
    tick.store("seen", seen)
    return seen


def _learn_from_prediction(
    tick: Tick, design: Design, form: Form, weights: Any, delay_s: Any, seen: Any, moved: Any
) -> Any:
    """Recursive least squares on x' = Y_k theta_k, both sides summed over the recent past.

    The text learns from x_d - x, which vanishes with almost any J and so does not find it.
    Returns the weights' covariance.
    """
    turned = change(tick, "last_seen", seen)
    # A jump that no joint explains, as when the camera is knocked, says nothing about J.
    smooth = design.size_squared(moved) < JUMP**2 + LONGEST_LEVER**2 * (turned @ turned)

    def recent(name: str, step: Any) -> Any:
        before = tick.state(name, seed=np.zeros(step.shape))
        after = np.where(smooth, (1 - design.smoothing(MEMORY_S)) * before + step, 0.0)
        tick.store(name, after)
        return after

    regressor = recent("regressor", form.functions(seen - turned / 2) * (form.rates @ turned))
    movement, turn = recent("movement", moved), recent("turn", turned)
    moving = (turn @ turn > LEAST_MOVEMENT_RAD**2).astype(float)
    predicted = (weights * regressor).sum(axis=1)
    miss = movement - predicted

    groups, count = regressor.shape
    prior = np.tile(np.eye(count), (groups, 1, 1))
    covariance = tick.learned("covariance", prior)
    column, row = regressor.reshape(groups, count, 1), regressor.reshape(groups, 1, count)
    spread = covariance @ column
    gain = spread * (moving / (MISFIT**2 + row @ spread))
    tick.store("kinematics", weights + miss.reshape(-1, 1) * gain.reshape(groups, count))

    # Forgetting blends towards the prior, which bounds the covariance, and quickens on surprise.
    scale = design.size_squared(predicted) + design.size_squared(movement) + MISFIT**2
    surprised = design.size_squared(miss) > SURPRISING_SHARE * scale
    rates = np.array([REOPENING_PER_S, DRIFT_PER_S]) * design.period_s
    forgetting = moving * np.where(surprised, *rates)
    narrowed = covariance - gain @ spread.reshape(groups, 1, count)
    tick.store("covariance", narrowed + forgetting * (prior - narrowed))

    # A wrong delay leaves a miss along the prediction's own rate of change.
    lead = (miss * change(tick, "last_predicted", predicted)) @ design.reach**-2
    delay_s = delay_s - DELAY_LEARNING_S * moving * lead / scale
    tick.store("camera_delay_s", np.clip(delay_s, 0, LONGEST_CAMERA_DELAY_S))
    return covariance
