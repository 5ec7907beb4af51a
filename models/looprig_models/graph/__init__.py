"""Write a controller's maths once, in numpy, and get its ONNX file."""

from looprig_models.graph.affine import Packing, Parts, fuse
from looprig_models.graph.law import Prepared, Tick, build_controller
from looprig_models.graph.signal import Signal

__all__ = ["Packing", "Parts", "Prepared", "Signal", "Tick", "build_controller", "fuse"]
