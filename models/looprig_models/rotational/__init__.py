"""Adaptive control of second-order rigs by a soft model and a deformed acceleration."""

from looprig_models.rotational.grid import Axis, Grid
from looprig_models.rotational.law import build_rotational
from looprig_models.rotational.published import build_published
from looprig_models.rotational.soft_model import SoftModel

__all__ = ["Axis", "Grid", "SoftModel", "build_published", "build_rotational"]
