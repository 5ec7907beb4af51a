"""Level L1: a controller, learned from logs, that makes the rig follow a reference model."""

from looprig_models.aivi.report import TrainingReport
from looprig_models.aivi.training import Training, train

__all__ = ["Training", "TrainingReport", "train"]
