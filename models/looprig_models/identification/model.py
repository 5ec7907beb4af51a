"""The fitted model: input curves, dead times, linear dynamics and noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from looprig_models.identification.curves import Curve, fit_curves, through
from looprig_models.identification.data import Data
from looprig_models.identification.equation import Equation, Structure, refit
from looprig_models.identification.state_space import (
    StateSpace,
    observer_form,
    signals,
    substitute,
)
from looprig_models.identification.stretches import Stretch
from looprig_models.identification.structure import best_equation, responds, simple_equation
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

REWEIGHTINGS = 4


@dataclass(frozen=True)
class Model:
    """x[k+1] = a x + b v + k e + bias and y = c x + e, where v = curves(u), in `data`'s scale."""

    data: Data
    sensors: list[int]
    """The sensors in y: the tracked ones, then any others that help to predict them."""
    curves: list[Curve]
    structures: list[Structure]
    noises: list[Floats]
    a: Floats
    b: Floats
    c: Floats
    k: Floats
    bias: Floats
    covariance: Floats
    """Of e, the error of predicting one tick ahead."""

    @property
    def system(self) -> StateSpace:
        """From v and e to y."""
        direct = np.hstack([np.zeros((len(self.c), self.b.shape[1])), np.eye(len(self.c))])
        return StateSpace(self.a, np.hstack([self.b, self.k]), self.c, direct)

    @property
    def resolution(self) -> Floats:
        """Each sensor's step between readings, as far as that accounts for e."""
        return np.minimum(
            self.data.resolution[self.sensors], np.sqrt(12 * np.diag(self.covariance))
        )

    @property
    def drifts(self) -> list[int]:
        """The states that only sum up noise."""
        ends = np.cumsum([structure.noise_order for structure in self.structures])
        return [end - 1 for end, each in zip(ends, self.structures, strict=True) if each.drifts]

    def rest(self, tracked: Floats) -> tuple[Floats, Floats]:
        """The x and v that hold the tracked sensors at these values, or as near as can be."""
        x, v = signals(*self.b.shape)
        balance = [x - self.a @ x - self.b @ v, x[self.drifts], 1e-4 * self.c[: len(tracked)] @ x]
        wanted = np.concatenate([self.bias, np.zeros(len(self.drifts)), 1e-4 * tracked])
        solution = np.linalg.lstsq(np.vstack(balance), wanted, rcond=1e-13)[0]
        return x @ solution, v @ solution

    def refitted(self, data: Data) -> "Model":
        """The same structure and curves, with the dynamics that other data show."""
        shaped = through(self.curves, data.stretches)
        equations = [
            Equation(shaped, structure, noise).refined()
            for structure, noise in zip(self.structures, self.noises, strict=True)
        ]
        return _assemble(data, self.curves, equations)


def identify(rig: Rig, data: Data, *, linear: bool = False, simple: bool = False) -> Model:
    """With `linear`, every input curve is straight. With `simple`, the dynamics are plain."""
    search = simple_equation if simple else best_equation
    curves = [Curve.straight()] * len(rig.actuators)
    equations = _equations(rig, data, curves, search)
    for equation, sensor in zip(equations, rig.tracked, strict=False):
        if not responds(equation):
            raise InputError(
                f"In the logs, {sensor.name!r} does not answer the actuators beyond its noise. "
                "Check the wiring and the columns, or record larger and slower moves."
            )
    first = _misfit(equations)
    for _ in range(REWEIGHTINGS):
        before = _misfit(equations)
        if not linear:
            curves, equations = fit_curves(data.stretches, curves, equations)
        data = _reweighted(data, equations)
        equations = refit(equations, through(curves, data.stretches))
        if _misfit(equations) > before - 0.05:
            break
    if _misfit(equations) < first - 0.1:
        # What the curves and weights now account for had passed for noise or dynamics.
        afresh = _equations(rig, data, curves, search)
        if len(afresh) == len(equations):
            pairs = zip(afresh, equations, strict=True)
            afresh = [min(pair, key=lambda equation: equation.cost) for pair in pairs]
        curves, equations = (
            (curves, afresh) if linear else fit_curves(data.stretches, curves, afresh)
        )
    return _assemble(data, curves, equations)


def _misfit(equations: list[Equation]) -> float:
    return sum(equation.misfit for equation in equations)


def _reweighted(data: Data, equations: list[Equation]) -> Data:
    stretches = [each._replace(weights=each.weights.copy()) for each in data.stretches]
    for equation in equations:
        for stretch, weights in zip(stretches, equation.fair_weights(), strict=True):
            stretch.weights[:, equation.structure.sensor] = weights
    return replace(data, stretches=stretches)


def _equations(
    rig: Rig, data: Data, curves: list[Curve], search: Callable[[list[Stretch], int], Equation]
) -> list[Equation]:
    shaped = through(curves, data.stretches)
    equations = [search(shaped, sensor) for sensor in rig.tracked_indices]
    if any(equation.structure.helpers for equation in equations):
        others = [index for index, sensor in enumerate(rig.sensors) if not sensor.tracked]
        equations += [search(shaped, sensor) for sensor in others]
    return equations


def _assemble(data: Data, curves: list[Curve], equations: Sequence[Equation]) -> Model:
    """Each equation's states, then a line of past inputs for each actuator's dead time."""
    structures = [equation.structure for equation in equations]
    sensors = [structure.sensor for structure in structures]
    orders = [structure.noise_order for structure in structures]
    lengths = np.max([structure.dead_times for structure in structures], axis=0)
    *parts, v, e, one = signals(*orders, *lengths, len(curves), len(sensors), 1)
    states = parts[: len(orders)]
    pasts = [np.vstack([now, line]) for now, line in zip(v, parts[len(orders) :], strict=True)]
    y = np.array([state[0] for state in states])
    rows = []
    for equation, state, error in zip(equations, states, e, strict=True):
        structure = equation.structure
        inputs = [past[ticks] for past, ticks in zip(pasts, structure.dead_times, strict=True)]
        inputs += [(y + e)[sensors.index(helper)] for helper in structure.helpers]
        # A drift multiplies A and B by delta, which leaves its integrator to the noise alone.
        padded = np.pad(equation.polynomials(), ((0, 0), (0, int(structure.drifts))))
        offset = _offset(equation) * np.eye(structure.noise_order)[structure.order - 1]
        numerators = np.vstack([padded[1:], equation.noise[1:] - padded[0], offset])
        a, b = observer_form(np.append(1.0, padded[0]), numerators)
        rows.append(a @ state + b @ np.vstack([*inputs, error, one]))
    step = np.vstack(rows + [past[:-1] for past in pasts])
    size = len(step)
    covariance = np.atleast_2d(np.cov([equation.errors for equation in equations]))
    noises = [equation.noise for equation in equations]
    matrices = step[:, :size], step @ v.T, y[:, :size], step @ e.T, step[:, -1]
    return Model(data, sensors, curves, structures, noises, *matrices, covariance)


def _offset(equation: Equation) -> float:
    """The mean of A y - B u. The taper keeps the ends of the stretch out of it."""
    structure = equation.structure
    y, u, _ = max(equation.stretches, key=lambda stretch: len(stretch.y))
    inputs = [*u.T, *y.T[list(structure.helpers)]]
    waits = [*structure.dead_times, *[0] * len(structure.helpers)]
    left = lfilter(substitute(equation.denominator(), -1.0), 1.0, y[:, structure.sensor])
    for values, ticks, top in zip(inputs, waits, equation.polynomials()[1:], strict=True):
        left -= lfilter(np.append(np.zeros(1 + ticks), substitute(top, -1.0)), 1.0, values)
    left = left[min(structure.order + max(waits), len(left) // 2) :]
    return float(np.average(left, weights=np.hanning(len(left)) ** 2))
