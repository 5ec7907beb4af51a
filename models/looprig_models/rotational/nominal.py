"""What fills the grid: a model, a log or an inertia guess, as the actuator values for a motion."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from looprig_models.log import Log
from looprig_models.plants.vanderpol import VanDerPol
from looprig_models.plants.wheel import Wheel
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.runtime.arrays import Floats
from looprig_models.user_code import load_user_object, names_user_code
from looprig_protocol.errors import InputError, suggest

BUILT_IN: dict[str, Any] = {"wheel": Wheel, "vanderpol": VanDerPol}


@dataclass(frozen=True)
class Nominal:
    source: str
    effort: Callable[[Floats, Floats], Floats]
    """From rows of states and of accelerations to rows of actuator values (eq. 12)."""
    uniform: bool = False
    """It is the same in every state."""

    def terms(self, states: Floats, axes: int) -> tuple[Floats, Floats]:
        """The bias and the inertia matrix at each state: effort = bias + inertia @ acceleration."""
        steps = np.vstack([np.zeros(axes), np.eye(axes)])
        bias, *pushed = (self.effort(states, np.tile(step, (len(states), 1))) for step in steps)
        inertia = np.stack([each - bias for each in pushed], axis=-1)
        signs = np.sign(np.linalg.det(inertia))
        if not signs.all() or np.ptp(signs):
            raise InputError(
                f"In {self.source} the inertia is zero or changes sign within the grid. Make the "
                "result depend on the acceleration, or narrow the grid."
            )
        return bias, inertia

    def central_inertia(self, mechanism: Mechanism) -> Floats:
        centre = mechanism.grid.low + mechanism.grid.span / 2
        return np.asarray(self.terms(centre[None], len(mechanism.controlled))[1][0])


def nominal_model(mechanism: Mechanism, log: Log | None) -> Nominal:
    settings = mechanism.settings
    if log:
        from looprig_models.rotational.log_fit import fit_log  # scipy is slow to import.

        return Nominal(log.source, fit_log(mechanism, log))
    if settings.model:
        return Nominal(settings.model, functools.partial(_call_model, mechanism, _load(mechanism)))
    if not settings.inertia:
        raise InputError(
            "Nothing says how the rig moves. Give the rig file a [rotational] table with a rough "
            "`inertia` or a `model`, or fit one with --log."
        )
    if len(settings.inertia) != len(mechanism.controlled):
        raise InputError(
            f"`rotational.inertia` needs {len(mechanism.controlled)} values, one for each axis."
        )
    inertia = np.array(settings.inertia)
    return Nominal("an inertia guess", lambda _, acceleration: inertia * acceleration, True)


def _load(mechanism: Mechanism) -> Callable[..., Any]:
    name, parameters = mechanism.settings.model or "", mechanism.settings.parameters
    if names_user_code(name):
        return functools.partial(load_user_object(name), **parameters)
    if name not in BUILT_IN:
        raise InputError(
            f"There is no model {name!r}. Write your own as `file.py:name`; "
            f"{suggest(name, list(BUILT_IN))}"
        )
    try:
        effort: Callable[..., Any] = BUILT_IN[name](**parameters).effort
    except TypeError as error:
        raise InputError(f"`rotational.parameters` do not fit {name!r}: {error}.") from None
    return effort


def _call_model(
    mechanism: Mechanism, model: Callable[..., Any], states: Floats, accelerations: Floats
) -> Floats:
    """One point at a time, so that the function may use `math` and `if`."""
    name = mechanism.settings.model
    points = zip(*np.hsplit(states, 2), accelerations, strict=True)
    try:
        efforts = np.array([model(*point) for point in points], float).reshape(len(states), -1)
    except Exception as error:  # It is the user's code.
        raise InputError(
            f"The model {name} failed: {type(error).__name__}: {error}. It is called with the "
            f"positions and the speeds of {', '.join(each.name for each in mechanism.sensors)}, "
            "and the accelerations of the tracked ones."
        ) from None
    if efforts.shape != accelerations.shape:
        raise InputError(
            f"The model {name} returns {efforts.shape[1]} values. Return "
            f"{accelerations.shape[1]}, one for each actuator."
        )
    if not (finite := np.isfinite(efforts).all(axis=1)).all():
        position, speed = np.round(np.split(states[finite.argmin()], 2), 4).tolist()
        raise InputError(
            f"The model {name} is not finite at position {position} and speed {speed}. Mend it, "
            "or narrow the grid."
        )
    return efforts
