"""What an arm's learned weights mean: its loads and its Jacobian along each joint."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import load_functions
from looprig_models.adaptive.jacobians import form_of
from looprig_models.runtime.arrays import Floats
from looprig_models.runtime.description import LEARNED
from looprig_protocol.rig import Rig
from looprig_protocol.rig.adaptive import AdaptiveSettings

SWEEP_RAD = np.linspace(-1, 1, 101)


class Curves(NamedTuple):
    title: str
    joint: str
    angles: Floats
    """In the joint sensor's units."""
    lines: dict[str, Floats]


def learned_curves(
    rig: Rig, origin: Mapping[str, Any], learned: Mapping[str, Floats], sensors: Mapping[str, Any]
) -> list[Curves]:
    """Sweeps each joint in turn, while the others stay at `sensors`."""
    settings = msgspec.convert(origin["settings"], AdaptiveSettings)
    design = Design(msgspec.structs.replace(rig, adaptive=settings), origin["paper"], {})
    posture = design.angles(np.array([sensors.get(name) for name in rig.sensor_names], float))
    posture = np.where(np.isnan(posture), design.travel.mean(axis=0), posture)
    decoders, weights = learned.get(LEARNED + "dynamics"), learned.get(LEARNED + "kinematics")
    curves = []
    for joint, index in enumerate(design.joint_indices):
        name, radian = rig.sensor_names[index], design.radian[joint]
        postures = posture + np.outer(SWEEP_RAD, np.eye(design.joints)[joint])
        angles = postures[:, joint] * radian
        if decoders is not None:
            with np.errstate(divide="ignore"):
                loads = [(decoders * load_functions(design, q)).sum(axis=1) for q in postures]
            lines = dict(zip(rig.actuator_names, np.transpose(loads), strict=True))
            curves.append(Curves(f"Load as {name} turns", name, angles, lines))
        if weights is not None:
            form = form_of(design)
            slopes = [form.jacobian(weights, form.functions(q))[:, joint] for q in postures]
            lines = dict(zip(rig.tracked_names, np.transpose(slopes) / radian, strict=True))
            curves.append(
                Curves(f"The hand's movement for each unit of {name}", name, angles, lines)
            )
    return curves
