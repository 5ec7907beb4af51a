"""Learned and adaptive control of Arduino rigs, as a service that fails safe."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from looprig.client.client import Client
    from looprig_models.graph import Tick, build_controller
    from looprig_models.importing import import_policy, import_system
    from looprig_models.plants import OdePlant, Plant
    from looprig_models.runtime import Controller
    from looprig_models.simulation import simulate
    from looprig_protocol.errors import InputError, LooprigError
    from looprig_protocol.rig import load_rig

__all__ = [
    "Client",
    "Controller",
    "InputError",
    "LooprigError",
    "OdePlant",
    "Plant",
    "Tick",
    "build_controller",
    "import_policy",
    "import_system",
    "load_rig",
    "simulate",
]
_HOMES = {
    "looprig.client.client": ["Client"],
    "looprig_models.graph": ["Tick", "build_controller"],
    "looprig_models.importing": ["import_policy", "import_system"],
    "looprig_models.plants": ["OdePlant", "Plant"],
    "looprig_models.runtime": ["Controller"],
    "looprig_models.simulation": ["simulate"],
    "looprig_protocol.errors": ["InputError", "LooprigError"],
    "looprig_protocol.rig": ["load_rig"],
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that a command pays only for what it needs."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'looprig' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
