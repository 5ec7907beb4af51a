"""Finds the plant that a rig file names."""

import importlib
import pkgutil
from pathlib import Path

from looprig_models.plants.plant import Plant
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig


def load_plant(rig: Rig) -> Plant:
    if rig.plant is None:
        raise InputError('The rig file has no plant to simulate. Add [plant] with model = "rc".')
    name = rig.plant.model
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    known = [module for module in modules if module not in ("plant", "loading")]
    if name not in known:
        raise InputError(f"There is no plant {name!r}: {suggest(name, known)}")
    try:
        plant: Plant = importlib.import_module(f"{__package__}.{name}").PLANT(
            **rig.plant.parameters
        )
    except TypeError as error:
        raise InputError(f"`plant.parameters` do not fit the plant {name!r}: {error}.") from None
    if len(plant.outputs()) != len(rig.sensors):
        raise InputError(
            f"The plant {name!r} has {len(plant.outputs())} outputs, but the rig file has "
            f"{len(rig.sensors)} sensors. Give it one sensor for each."
        )
    return plant
