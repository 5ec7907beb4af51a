"""Joins a feedback law, a dynamics term and a Jacobian into one controller file."""

from typing import Any

import msgspec

from looprig_models.adaptive.classic import classic_command
from looprig_models.adaptive.design import Design
from looprig_models.adaptive.dynamics import dynamics
from looprig_models.adaptive.filters import change, low_pass
from looprig_models.adaptive.kinematics import kinematics
from looprig_models.adaptive.resolved import resolved_command
from looprig_models.graph import Tick, build_controller
from looprig_protocol.rig import Rig

SPEED_FILTER_S = 0.002


def build_adaptive(rig: Rig, *, paper: bool = False, **choices: Any) -> bytes:
    """`choices` are keys of the [adaptive] table, and override the rig file's."""
    design = Design(rig, paper, choices)

    def law(tick: Tick) -> Any:
        q = tick.y[design.joint_indices]
        if (design.radian != 1).any():
            q = q / design.radian
        stepwise = change(tick, "last_joints", q) * rig.rate_hz
        speed = low_pass(tick, "speed", stepwise, design.smoothing(SPEED_FILTER_S), seed=stepwise)
        arm, load = kinematics(tick, design, q, speed), dynamics(tick, design, q)
        if design.settings.feedback == "resolved":
            return resolved_command(tick, design, q, speed, arm, load)
        return classic_command(tick, design, speed, arm, load)

    origin = {"settings": msgspec.to_builtins(design.settings)}
    return build_controller(rig, law, kind="adaptive", origin=origin)
