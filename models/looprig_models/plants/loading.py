"""Finds the plant that a rig file names."""

import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from looprig_models.plants.plant import Plant
from looprig_models.user_code import is_control_system, load_user_object, names_user_code
from looprig_protocol.errors import InputError, LooprigError, suggest
from looprig_protocol.rig import Rig

NOT_PLANTS = ("plant", "loading", "control_system")


def load_plant(rig: Rig) -> Plant:
    if rig.plant is None:
        raise InputError('The rig file has no plant to simulate. Add [plant] with model = "rc".')
    name = rig.plant.model
    source = load_user_object(name) if names_user_code(name) else _built_in(name)
    try:
        plant = _make(source, rig.plant.parameters, rig)
        outputs = len(plant.outputs())
        # A spare one shows whether it runs at all, before a rig depends on it.
        spare = _make(source, rig.plant.parameters, rig)
        spare.advance([actuator.safe_value for actuator in rig.actuators], spare.step_s)
    except Exception as error:
        raise InputError(
            f"The plant {name!r} does not run with this rig's {len(rig.actuators)} actuators and "
            f"`plant.parameters`: {str(error.__cause__ or error).rstrip('.')}."
        ) from None
    if outputs != len(rig.sensors):
        raise InputError(
            f"The plant {name!r} has {outputs} outputs, but the rig file has "
            f"{len(rig.sensors)} sensors. Give it one sensor for each."
        )
    return plant


def _built_in(name: str) -> Any:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    known = [module for module in modules if module not in NOT_PLANTS]
    if name not in known:
        raise InputError(
            f"There is no plant {name!r}: {suggest(name, known)} Name your own as file.py:name."
        )
    return importlib.import_module(f"{__package__}.{name}").PLANT


def _make(source: Any, parameters: dict[str, Any], rig: Rig) -> Plant:
    if parameters and is_control_system(source):
        raise ValueError("a finished system takes none, so name a function that makes it")
    made = source if is_control_system(source) else source(**parameters)
    if is_control_system(made):
        from looprig_models.plants.control_system import as_plant

        return as_plant(made, rig.period_s)
    return made if type(made).__module__.startswith("looprig_models") else UsersPlant(made)


class UsersPlant(Plant):
    """Anything with `advance` and `outputs`. Its failures become messages."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        self.step_s = getattr(inner, "step_s", Plant.step_s)

    def advance(self, u: Sequence[float], duration_s: float) -> None:
        self._call("advance", u, duration_s)

    def outputs(self) -> Sequence[float]:
        return [float(value) for value in self._call("outputs")]

    def on_tick(self) -> None:
        if hasattr(self.inner, "on_tick"):
            self._call("on_tick")

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self.inner, method)(*arguments)
        except Exception as error:
            raise LooprigError(f"The plant's {method}() failed: {error!r}") from error
