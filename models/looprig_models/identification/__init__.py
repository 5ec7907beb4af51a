"""From logs to a model of the rig: an input curve for each actuator, then linear dynamics."""

from looprig_models.identification.data import Data, prepare
from looprig_models.identification.model import Model, identify

__all__ = ["Data", "Model", "identify", "prepare"]
