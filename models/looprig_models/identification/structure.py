"""Chooses an equation's order, dead times and noise from the data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from looprig_models.identification.equation import (
    LONGEST_DEAD_TIME,
    Equation,
    Structure,
    regress,
)
from looprig_models.identification.stretches import Stretch
from looprig_models.runtime.arrays import Floats

HIGHEST_ORDER = 8
PATIENCE = 2
ROWS_PER_PARAMETER = 10
DETAIL_COST = 0.3
STARTING_RATES = (0.7, 0.15, 0.02)
"""How fast the first guesses at C forget, as shares a tick."""


def best_equation(stretches: Sequence[Stretch], sensor: int) -> Equation:
    """Raises the order while that pays, each order starting from the one before."""
    sensors, actuators = stretches[0].y.shape[1], stretches[0].u.shape[1]
    structure, noise = Structure(sensor, 0, (0,) * actuators), np.ones(1)
    found: list[Equation] = []
    for order in range(1, _highest_order(stretches) + 1):
        guesses = [np.convolve(noise, [1.0, rate]) for rate in (1.0, *STARTING_RATES[1:])]
        guesses += [_forgetting(rate, order) for rate in STARTING_RATES]
        plain = _fit(stretches, replace(structure, order=order), guesses)
        plain = _with_best_dead_times(plain, wide=order <= 3)
        plain = _cheapest(
            [plain, Equation(stretches, plain.structure, plain.denominator()).refined(6)]
        )
        structure, noise = plain.structure, plain.noise
        guesses = [np.convolve(noise, [1.0, rate]) for rate in (0.5, 0.05, 0.005)]
        variants = [plain, _fit(stretches, replace(structure, drifts=True), guesses)]
        if others := tuple(index for index in range(sensors) if index != sensor):
            like = _cheapest(variants)
            variants.append(_fit(stretches, replace(like.structure, helpers=others), [like.noise]))
        found.append(_cheapest(variants))
        if order - _cheapest(found).structure.order >= PATIENCE:
            break
    return _with_best_dead_times(_cheapest(found), wide=False)


def simple_equation(stretches: Sequence[Stretch], sensor: int) -> Equation:
    """For a short log, where detail that shortens the error mostly spoils the steady gain."""
    structure, found = Structure(sensor, 0, (0,) * stretches[0].u.shape[1]), []
    for order in range(1, min(_highest_order(stretches), 4) + 1):
        guesses = [_forgetting(rate, order) for rate in STARTING_RATES]
        plain = _fit(stretches, replace(structure, order=order), guesses)
        found.append(_with_best_dead_times(plain, wide=True))
    return min(found, key=lambda each: each.cost + DETAIL_COST * max(each.structure.order - 2, 0))


def _highest_order(stretches: Sequence[Stretch]) -> int:
    rows, actuators = sum(len(stretch.y) for stretch in stretches), stretches[0].u.shape[1]
    return int(np.clip(rows // (ROWS_PER_PARAMETER * (actuators + 3)), 2, HIGHEST_ORDER))


def responds(equation: Equation) -> bool:
    """Whether the actuators explain more of the sensor than chance would."""
    structure = replace(equation.structure, dead_times=(), helpers=())
    guesses = [equation.noise, _forgetting(1.0, structure.noise_order)]
    alone = _fit(equation.stretches, structure, guesses)
    if equation.structure.helpers:
        structure = replace(equation.structure, helpers=())
        equation = _fit(equation.stretches, structure, guesses)
    chance = 12 + 3 * equation.coefficients[1:].size
    return bool((alone.misfit - equation.misfit) * len(equation.errors) > chance)


def _forgetting(rate: float, order: int) -> Floats:
    """A C whose roots all forget at this rate."""
    return np.asarray(np.poly([-rate] * order))


def _cheapest(equations: Iterable[Equation]) -> Equation:
    return min(equations, key=lambda equation: equation.cost)


def _fit(stretches: Sequence[Stretch], structure: Structure, guesses: Sequence[Any]) -> Equation:
    starts = (Equation(stretches, structure, guess) for guess in guesses)
    return min(starts, key=lambda equation: equation.misfit).refined()


def _with_best_dead_times(equation: Equation, wide: bool) -> Equation:
    for _ in range(4):
        start = equation
        for actuator in range(len(equation.structure.dead_times)):
            ticks = _likeliest_dead_time(equation, actuator, wide)
            if ticks != equation.structure.dead_times[actuator]:
                equation = _cheapest([equation, equation.with_dead_time(actuator, ticks).refined()])
        if equation is start:
            break
    return equation


def _likeliest_dead_time(equation: Equation, actuator: int, wide: bool) -> int:
    """Scores each with the other parameters free to follow, to first order."""
    order, now = equation.structure.order, equation.structure.dead_times[actuator]
    own = slice((1 + actuator) * order, (2 + actuator) * order)
    others = np.delete(equation.jacobian(), own, axis=0)
    others = np.ascontiguousarray(np.linalg.qr(others.T)[0].T)
    target = equation.errors + equation.coefficients[1 + actuator] @ equation.regressors[own]
    target -= (others @ target) @ others
    signal = [stretch.u[:, actuator] for stretch in equation.stretches]

    def cost(ticks: int) -> float:
        terms = equation.terms(signal, ticks)
        terms -= (terms @ others.T) @ others
        variance = np.mean((target - regress(terms, target) @ terms) ** 2)
        return float(np.log(variance) + equation.parameter_cost * (ticks > 0) / 2)

    longest = min(LONGEST_DEAD_TIME, max(map(len, signal)) // 10)
    costs: dict[int, float] = {}
    trying = {0, now} | ({round(1.4**power) for power in range(15)} if wide else set())
    while trying := {ticks for ticks in trying if 0 <= ticks <= longest} - costs.keys():
        costs |= {ticks: cost(ticks) for ticks in sorted(trying)}
        best = min(costs, key=costs.__getitem__)
        trying = {best + sign * step for sign in (-1, 1) for step in (1, 2, best // 8)}
    return best
