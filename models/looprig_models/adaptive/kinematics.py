"""Where the hand is and how it follows the joints."""

from typing import Any, NamedTuple

import numpy as np

from looprig_models.adaptive.camera import sighting
from looprig_models.adaptive.design import Design
from looprig_models.adaptive.filters import change
from looprig_models.adaptive.jacobians import form_of
from looprig_models.adaptive.prediction import learn_from_prediction
from looprig_models.graph import Tick

USUAL_CAMERA_DELAY_S = 0.05
TRACKING_RULE_RATE = 0.3


class Kinematics(NamedTuple):
    hand: Any
    """The last reading, moved on by what the joints have done since it was taken."""
    jacobian: Any = None
    """None where the joints themselves are tracked."""
    doubt: Any = None
    """For each joint, the variance of its column of the Jacobian, where that is known."""
    caution: Any = None
    """From 0 to 1: how wrong the Jacobian has lately been, where that is known."""


def kinematics(tick: Tick, design: Design, q: Any) -> Kinematics:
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

    if not known and not (design.paper and settings.jacobian == "lengths"):
        seen, covariance, caution = learn_from_prediction(tick, design, form, weights, q, delay_s)
        slopes = functions.reshape(*functions.shape, 1) * form.rates
        doubt = (slopes * (covariance @ slopes)).reshape(-1, design.joints).sum(axis=0)
        return Kinematics(tick.tracked + jacobian @ (q - seen), jacobian, doubt, caution)

    if not known:
        # The text's L_k Y_k' K_p (x_d - x). It grows with every reach, so it needs a bound.
        turned = TRACKING_RULE_RATE * form.rates @ change(tick, "tracking_angles", q)
        step = (tick.r[0] - tick.tracked).reshape(-1, 1) * functions * turned
        bound = design.reach[:, None]
        tick.store("kinematics", np.clip(weights + step, -bound, bound))
    if not delay_s:
        return Kinematics(tick.tracked, jacobian)
    seen = sighting(tick, design, q, delay_s).angles
    return Kinematics(tick.tracked + jacobian @ (q - seen), jacobian)
