"""Learns the Jacobian, and how late the hand is seen, from how well they predict its movement.

The text learns from x_d - x, which vanishes with almost any J and so does not find it. This is
recursive least squares on x' = Y_k theta_k, with both sides summed over the recent past.
Distances are shares of the hand's reach.
"""

from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.camera import Sighting, sighting
from looprig_models.adaptive.delay import Delay, Fit
from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import change
from looprig_models.adaptive.jacobians import Form
from looprig_models.graph import Tick
from looprig_models.graph.functions import sum_of_squares

MEMORY_S = 0.1
LEAST_TURN_RAD = 0.01
MISFIT = 0.003
"""How far a good model's prediction may be off."""
JUMP, LONGEST_LEVER = 0.04, 3.0
SMALL_MOVEMENT, GOOD_SHARE, SURPRISING_SHARE = 0.01, 0.002, 0.25
FORGETTING_PER_S, SURPRISED_FORGETTING_PER_S = 1e-3, 3.0
CAUTION_S = 0.5


class Evidence(NamedTuple):
    regressor: Any
    """Y_k, summed."""
    movement: Any
    """The hand's velocity, summed."""
    moving: Any
    """1 or 0. At rest there is only noise to learn from."""
    velocity: Any
    """What the model gives the hand at the moment of the picture."""


class Belief(NamedTuple):
    seen_angles: Any
    covariance: Any
    caution: Any
    """The recent share of the time for which the model was badly wrong."""


def learn_from_prediction(
    tick: Tick, design: Design, form: Form, weights: Any, q: Any, first_delay_s: float
) -> Belief:
    delay = Delay(tick, design, first_delay_s)
    seen = sighting(tick, design, q, delay.seconds)
    evidence = _gather(tick, design, form, weights, seen)
    predicted = (weights * evidence.regressor).sum(axis=1)
    miss = evidence.movement - predicted
    missed = design.size_squared(miss)
    scale = design.size_squared(predicted) + design.size_squared(evidence.movement)
    surprised = evidence.moving * (missed > SURPRISING_SHARE * (scale + SMALL_MOVEMENT**2))
    # Forgetting blends towards the prior, so no variance can ever outgrow that.
    forgetting = FORGETTING_PER_S * evidence.moving + SURPRISED_FORGETTING_PER_S * surprised

    groups, count = evidence.regressor.shape
    prior = np.tile(np.eye(count), (groups, 1, 1))
    covariance = tick.learned("covariance", prior)
    row = evidence.regressor.reshape(groups, 1, count)
    spread = (row @ covariance).reshape(groups, count)
    # A large miss counts as noise too, or a wrong delay would teach a wild Jacobian.
    expected = MISFIT**2 + missed + (spread * evidence.regressor).sum(axis=1)
    trust = evidence.moving * seen.fresh / expected
    gain = spread * trust.reshape(groups, 1)
    narrowed = covariance - gain.reshape(groups, count, 1) @ spread.reshape(groups, 1, count)
    tick.store("covariance", narrowed + forgetting * design.period_s * (prior - narrowed))

    slope = predicted / MEMORY_S - evidence.velocity
    good = evidence.moving * (missed < GOOD_SHARE * scale)
    fit = Fit(evidence.regressor, miss, slope, gain, trust, evidence.moving, good, surprised)
    tick.store("kinematics", weights + miss.reshape(-1, 1) * gain + delay.learn(fit))

    caution = tick.state("caution", seed=0.0)
    tick.store("caution", caution + design.smoothing(CAUTION_S) * (surprised - caution))
    return Belief(seen.angles, covariance, caution)


def _gather(tick: Tick, design: Design, form: Form, weights: Any, seen: Sighting) -> Evidence:
    turned = change(tick, "last_seen", seen.angles)
    # A jump that no joint explains, as when the camera is knocked, says nothing about J.
    smooth = design.size_squared(seen.moved) < JUMP**2 + LONGEST_LEVER**2 * sum_of_squares(turned)

    def recent(name: str, step: Any) -> Any:
        before = tick.state(name, seed=np.zeros(step.shape))
        after = smooth * ((1 - design.smoothing(MEMORY_S)) * before + step)
        tick.store(name, after)
        return after

    functions, turn = form.functions(seen.angles - turned / 2), recent("turn", turned)
    return Evidence(
        regressor=recent("regressor", functions * (form.rates @ turned)),
        movement=recent("movement", seen.moved),
        moving=(sum_of_squares(turn) > LEAST_TURN_RAD**2).astype(float),
        velocity=form.jacobian(weights, functions) @ seen.speed,
    )
