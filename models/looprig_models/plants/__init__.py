"""Simulated plants. A built-in one is a module here, named after it, with a class in `PLANT`."""

from looprig_models.plants.loading import load_plant
from looprig_models.plants.plant import OdePlant, Plant

__all__ = ["OdePlant", "Plant", "load_plant"]
