"""Each actuator's static curve: a dead zone, a valve's taper, a driver's saturation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from looprig_models.identification.equation import Equation, refit, regress
from looprig_models.identification.stretches import Stretch
from looprig_models.runtime.arrays import Floats

TRIAL_KNOTS, MOST_KNOTS = 40, 14
FLATTEST = 0.1
"""Of the mean slope. The controller inverts the curve, so only its ends may be flat."""
LEAST_GAIN = 0.03
"""The share of the prediction error that curves must remove to be believed."""


class Curve(NamedTuple):
    """Straight between its points, never falling, and straight on beyond them."""

    x: Floats
    y: Floats

    @classmethod
    def straight(cls) -> "Curve":
        return cls(np.array([0.0, 1.0]), np.array([0.0, 1.0]))

    @property
    def is_bent(self) -> bool:
        return len(self.x) > 2

    @property
    def inverse(self) -> "Curve":
        """It leaves out flat ends, where more of the actuator would do nothing."""
        rising = np.flatnonzero(np.diff(self.y) > 0)
        kept = slice(rising[0], rising[-1] + 2)
        return Curve(self.y[kept], self.x[kept])

    def hinges(self) -> tuple[Floats, Floats, float]:
        """Such that the curve is weights @ maximum(x, knots) + offset."""
        weights = np.diff(np.diff(self.y) / np.diff(self.x), prepend=0.0)
        knots = np.append(-np.inf, self.x[1:-1])
        return knots, weights, float(self.y[0] - weights @ np.maximum(self.x[0], knots))

    def __call__(self, x: Floats) -> Floats:
        knots, weights, offset = self.hinges()
        return np.asarray(np.maximum(x[..., None], knots) @ weights + offset)


def through(curves: Sequence[Curve], stretches: Sequence[Stretch]) -> list[Stretch]:
    return [
        each._replace(
            u=np.column_stack([curve(u) for curve, u in zip(curves, each.u.T, strict=True)])
        )
        for each in stretches
    ]


def fit_curves(
    stretches: Sequence[Stretch], curves: list[Curve], equations: list[Equation]
) -> tuple[list[Curve], list[Equation]]:
    """Gauss-Newton steps on one curve at a time, while they pay for their knots."""
    for _ in range(4):
        start = curves
        for actuator in range(len(curves)):
            trial = curves.copy()
            trial[actuator] = _improve(stretches, equations, actuator)
            if not (trial[actuator].is_bent or curves[actuator].is_bent):
                continue
            refitted = refit(equations, through(trial, stretches))
            if _cost(trial, refitted) < _cost(curves, equations) - 0.01:
                curves, equations = trial, refitted
        if curves is start:
            break
    return curves, equations


def _cost(curves: list[Curve], equations: list[Equation]) -> float:
    knots = np.array([len(curve.x) - 2 for curve in curves])
    price = 2 * knots.sum() * equations[0].parameter_cost + LEAST_GAIN * np.count_nonzero(knots)
    return float(sum(equation.misfit for equation in equations) + price)


def _improve(stretches: Sequence[Stretch], equations: list[Equation], actuator: int) -> Curve:
    """The fewest hinges that explain the errors, with the equations free to follow."""
    u = np.concatenate([stretch.u[:, actuator] for stretch in stretches])
    low, high = np.quantile(u, [0.01, 0.99])
    spread = np.linspace(0, 1, TRIAL_KNOTS // 2 + 2)[1:-1]
    knots = np.unique(np.append(low + (high - low) * spread, np.quantile(u, spread)).round(3))
    knots = knots[(knots > low + 0.01) & (knots < high - 0.01)]
    if not len(knots) or len(np.unique(u.round(2))) < 5:
        return Curve.straight()
    # The last row is the curve so far, whose place the line and the hinges take.
    candidates = [
        np.vstack(
            [
                np.maximum(raw.u[:, actuator], knots[:, None]),
                raw.u[:, actuator],
                shaped.u[:, actuator],
            ]
        )
        for raw, shaped in zip(stretches, equations[0].stretches, strict=True)
    ]
    gram = np.zeros((len(knots) + 2,) * 2)
    for equation in equations:
        rows = equation.effects(actuator, candidates)
        free = _other_freedoms(equation, actuator, rows[-1])
        rows[-1] += equation.errors
        rows -= regress(free, rows) @ free
        gram += rows @ rows.T / (equation.variance * len(equation.errors))
    chosen, weights = _select(gram, 2 * equations[0].parameter_cost)
    order = np.argsort(chosen[1:])
    slopes = np.cumsum(np.append(weights[0], weights[1:][order]))
    return _rising_curve(u, knots[np.array(chosen[1:], int)[order]], slopes)


def _rising_curve(u: Floats, knots: Floats, slopes: Floats) -> Curve:
    x = np.concatenate([[u.min()], knots, [u.max()]])
    floor = FLATTEST * slopes @ np.diff(x) / np.ptp(x)
    if floor <= 0:
        return Curve.straight()
    first, last = np.flatnonzero(slopes > floor)[[0, -1]]
    slopes = np.pad(np.maximum(slopes[first : last + 1], floor), (first, len(slopes) - last - 1))
    y = np.append(0.0, np.cumsum(slopes * np.diff(x)))
    # Of unit slope on the whole, so that a linear controller sees the same rig with or without.
    slope, offset = np.polyfit(u, np.interp(u, x, y), 1)
    return Curve(x, (y - offset) / slope)


def _other_freedoms(equation: Equation, actuator: int, effect: Floats) -> Floats:
    """The equation's Jacobian, without the direction in which B would only rescale the curve."""
    free, order = equation.jacobian(), equation.structure.order
    own = (1 + actuator) * order + np.arange(order)
    shares = abs(equation.coefficients[1 + actuator]) * np.linalg.norm(free[own], axis=1)
    free[own] -= np.outer(free[own] @ effect / (effect @ effect), effect)
    return np.delete(free, own[np.argmax(shares)], axis=0)


def _select(gram: Floats, price: float) -> tuple[list[int], Floats]:
    """Stepwise regression of the last row on the line, which is next to last, and some hinges."""

    def fit(chosen: list[int]) -> tuple[float, Floats]:
        inner = gram[np.ix_(chosen, chosen)]
        weights = np.linalg.solve(inner + 1e-10 * np.diag(np.diag(inner)), gram[chosen, -1])
        left = gram[-1, -1] - weights @ gram[chosen, -1]
        return float(np.log(max(left, 1e-12)) + price * len(chosen)), np.asarray(weights, float)

    line = len(gram) - 2
    chosen = [line]
    for _ in range(3 * MOST_KNOTS):
        unused = [knot for knot in range(line) if knot not in chosen]
        fewer = [[each for each in chosen if each != knot] for knot in chosen[1:]]
        options = [chosen, *fewer]
        if len(chosen) <= MOST_KNOTS:
            options += [[*chosen, knot] for knot in unused]
        for rest, knot in zip(fewer, chosen[1:], strict=True):
            options += [[*rest, near] for near in (knot - 1, knot + 1) if near in unused]
        if len(chosen) == 1:  # A dead zone's two edges are worth little one at a time.
            options += [
                [line, one, other] for one in unused for other in unused[one + 1 : one + 20 : 2]
            ]
        best = min(options, key=lambda option: fit(option)[0])
        if best is chosen:
            break
        chosen = best
    return chosen, fit(chosen)[1]
