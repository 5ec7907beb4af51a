"""An arm controller that learns its own dynamics and kinematics ("Adaptive Motor Control")."""

from looprig_models.adaptive.law import build_adaptive

__all__ = ["build_adaptive"]
