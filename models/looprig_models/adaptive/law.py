"""Turns a rig file into an adaptive arm controller."""

from typing import Any

import msgspec

from looprig_models.adaptive.classic import classic_command
from looprig_models.adaptive.design import Design
from looprig_models.adaptive.resolved import resolved_command
from looprig_models.graph import build_controller
from looprig_protocol.rig import Rig


def build_adaptive(rig: Rig, *, paper: bool = False, **choices: Any) -> bytes:
    """`choices` are keys of the [adaptive] table, and override the rig file's."""
    design = Design(rig, paper, choices)
    command = resolved_command if design.settings.feedback == "resolved" else classic_command
    origin = {"paper": paper, "settings": msgspec.to_builtins(design.settings)}
    return build_controller(rig, lambda tick: command(tick, design), kind="adaptive", origin=origin)
