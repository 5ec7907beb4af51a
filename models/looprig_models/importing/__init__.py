"""Makes controller files of what other tools made: ONNX policies and python-control systems."""

from looprig_models.importing.linear import import_system
from looprig_models.importing.policy import import_policy

__all__ = ["import_policy", "import_system"]
