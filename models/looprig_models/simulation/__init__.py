"""A plant under a controller, in one process: for validation, benchmarks and Gymnasium."""

from looprig_models.simulation.converters import Converters
from looprig_models.simulation.run import Run, SimulatedRig, simulate

__all__ = ["Converters", "Run", "SimulatedRig", "simulate"]
