"""An arm controller that learns its own dynamics and kinematics.

The default needs no model. The options pick any step of the source text instead, and override
the rig file's [adaptive] table.

    looprig build adaptive -o adaptive.onnx
    looprig build adaptive --feedback pd --dynamics neurons --jacobian lengths -o step8.onnx
"""

from argparse import ArgumentParser, Namespace
from typing import get_args

from looprig_protocol.rig import Rig, adaptive

CHOICES = {
    "feedback": (adaptive.Feedback, "the feedback law"),
    "dynamics": (adaptive.Dynamics, "what offsets gravity and other loads"),
    "jacobian": (adaptive.Jacobian, "how the hand follows the joints"),
}


def add_arguments(parser: ArgumentParser) -> None:
    for key, (kinds, meaning) in CHOICES.items():
        names = get_args(kinds)
        parser.add_argument(f"--{key}", choices=names, help=f"{meaning}; default: {names[0]}")


def build(rig: Rig, arguments: Namespace) -> bytes:
    from looprig_models.adaptive import build_adaptive

    given = {key: value for key in CHOICES if (value := getattr(arguments, key))}
    return build_adaptive(rig, paper=arguments.paper, **given)
