"""One sensor's difference equation, A y = sum(B u) + C e, fitted by its prediction error.

Unlike a plain regression on lags, this is unbiased under sensor noise and in closed loop. The
polynomials are written in differences, which stay apart where lags of a slow signal do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from looprig_models.identification.state_space import substitute
from looprig_models.identification.stretches import Stretch
from looprig_models.runtime.arrays import Floats

LONGEST_DEAD_TIME = 120
BURST_TICKS = 11
LEAST_GAIN = 0.002
"""The share of the error that a parameter must remove, however long the log."""
_BAND = np.linspace(0, 1, 24)


@dataclass(frozen=True)
class Structure:
    sensor: int
    order: int
    dead_times: tuple[int, ...]
    """Ticks, for each actuator."""
    drifts: bool = False
    """Whether the noise has an integrator. Without one, a drift would pose as slow dynamics."""
    helpers: tuple[int, ...] = ()
    """Other sensors whose past enters, as it must where sensors share an unstable mode."""

    @property
    def noise_order(self) -> int:
        return self.order + self.drifts


class Equation:
    """The best A and B for a given C, which is `noise`: monic, in powers of delta = z - 1."""

    def __init__(self, stretches: Sequence[Stretch], structure: Structure, noise: Floats) -> None:
        self.stretches, self.structure = stretches, structure
        longest = max(len(stretch.y) for stretch in stretches)
        self.noise = _stabilise(noise, 1 - 0.5 / longest)
        self._filter = substitute(self.noise, -1.0)
        # What the actuators did before a stretch is unknown, and dead time brings it in.
        self._skips = [min(LONGEST_DEAD_TIME, len(stretch.y) // 50) for stretch in stretches]
        self._roots = [
            np.sqrt(stretch.weights[skip:, structure.sensor])
            for stretch, skip in zip(stretches, self._skips, strict=True)
        ]
        self._starts = [
            _orthonormal(_differences(self._filtered(np.ones(len(root))), len(noise)) * root)
            for root in self._roots
        ]
        order = structure.order
        own = self._prepare([y[:, structure.sensor] for y, _, _ in stretches])
        target = self._project([_differences(each, order + 1)[-1:] for each in own])[0]
        blocks = [-self._lags(own, order)]
        blocks += [
            self.terms([u[:, index] for _, u, _ in stretches], ticks)
            for index, ticks in enumerate(structure.dead_times)
        ]
        blocks += [
            self.terms([y[:, index] for y, _, _ in stretches]) for index in structure.helpers
        ]
        self.regressors = np.vstack(blocks)
        weights = regress(self.regressors, target)
        self.coefficients = weights.reshape(-1, order)
        """Row 0 is A's; then each actuator's B, then each helper's."""
        self.errors: Floats = target - weights @ self.regressors
        self.variance = float(np.mean(self.errors**2))
        self.misfit = float(np.log(self.variance)) + self._flattery()

    def _flattery(self) -> float:
        """What the logarithm of the variance gains from claiming that a band has no noise.

        A / C then magnifies that band and shrinks all others, and in a short log the parameters
        absorb the few magnified components.
        """
        rows = len(self.errors)
        delta = np.expm1(1j * np.pi * rows**-_BAND)
        whitening = np.polyval(self.denominator(), delta) / np.polyval(self.noise, delta)
        peak = abs(whitening * delta**self.structure.drifts).max()
        count = self.coefficients.size + self.structure.noise_order * len(self.stretches)
        return float(2 * count * max(np.log(peak / 2), 0) / rows)

    def terms(self, signal: Sequence[Floats], dead_time: int = 0) -> Floats:
        """The regressors that a signal, given for each stretch, would bring."""
        return self._lags(self._prepare(signal, dead_time), self.structure.order)

    def effects(self, actuator: int, signals: Sequence[Floats]) -> Floats:
        """What each row of `signals` would add to the prediction in that actuator's place."""
        numerator = substitute(self.polynomials()[1 + actuator], -1.0)
        prepared = self._prepare(signals, self.structure.dead_times[actuator])
        return self._project([lfilter([0.0, *numerator], 1.0, each) for each in prepared])

    def jacobian(self) -> Floats:
        """The directions in which A, B and C can move the prediction; C's come last."""
        filtered = [self._filtered(each) for each in self._unweighted_errors()]
        return np.vstack([self.regressors, self._lags(filtered, self.structure.noise_order)])

    def fair_weights(self) -> list[Floats]:
        """For each stretch: 1, but less where the rig did something that no equation follows."""
        powers = [uniform_filter1d(each**2, BURST_TICKS) for each in self._unweighted_errors()]
        together = np.concatenate(powers)
        usual = max(2 * np.median(together), 0.02 * together.mean())
        return [
            np.pad(np.clip(usual / (power + 1e-300), 0.01, 1) ** 2, (skip, 0), mode="edge")
            for power, skip in zip(powers, self._skips, strict=True)
        ]

    def _unweighted_errors(self) -> list[Floats]:
        parts = np.split(self.errors, np.cumsum([len(root) for root in self._roots])[:-1])
        return [part / root for part, root in zip(parts, self._roots, strict=True)]

    def polynomials(self) -> Floats:
        """`coefficients` in powers of delta. A's leading term, delta ** order, is left out."""
        return self.coefficients @ _delta_basis(self.structure.order)

    def denominator(self) -> Floats:
        return np.append(1.0, self.polynomials()[0])

    @property
    def parameter_cost(self) -> float:
        rows = len(self.errors)
        return max(float(np.log(rows)) / rows, LEAST_GAIN)

    @property
    def cost(self) -> float:
        """Schwarz's criterion. An unstable pole must earn its place, as control has to fight it."""
        structure = self.structure
        count = self.coefficients.size + structure.noise_order * (1 + len(self.stretches) / 2)
        count += np.count_nonzero(structure.dead_times) / 2
        growth = np.log(abs(1 + np.roots(self.denominator())) + 1e-12) * len(self.errors)
        return float(self.misfit + (count + 8 * sum(growth > 3)) * self.parameter_cost)

    def refined(self, iterations: int = 20) -> "Equation":
        """Gauss-Newton steps in C."""
        best, order = self, self.structure.noise_order
        for _ in range(iterations):
            step = regress(best.jacobian(), best.errors)[-order:] @ _delta_basis(order)
            for share in (1.0, 0.3, 0.1, 0.02):
                noise = best.noise + share * np.append(0.0, step)
                trial = Equation(self.stretches, self.structure, noise)
                if trial.misfit < best.misfit:
                    break
            else:
                break
            gain, best = best.misfit - trial.misfit, trial
            if gain < 0.1 * self.parameter_cost:
                break
        return best

    def with_dead_time(self, actuator: int, ticks: int) -> "Equation":
        dead_times = list(self.structure.dead_times)
        dead_times[actuator] = ticks
        structure = replace(self.structure, dead_times=tuple(dead_times))
        return Equation(self.stretches, structure, self.noise)

    def _prepare(self, signal: Sequence[Floats], dead_time: int = 0) -> list[Floats]:
        prepared = []
        for values, skip in zip(signal, self._skips, strict=True):
            if dead_time:
                values = values[..., np.maximum(np.arange(values.shape[-1]) - dead_time, 0)]
            if self.structure.drifts:
                values = np.diff(values, prepend=values[..., :1])
            prepared.append(self._filtered(values[..., skip:]))
        return prepared

    def _filtered(self, values: Floats) -> Floats:
        # The tiny offset keeps a decaying response out of the slow denormal numbers.
        return np.asarray(lfilter([1.0], self._filter, values + 1e-100))

    def _lags(self, filtered: Sequence[Floats], count: int) -> Floats:
        return self._project([_differences(np.append(0.0, each[:-1]), count) for each in filtered])

    def _project(self, blocks: Sequence[Floats]) -> Floats:
        """Weights the rows, takes out each stretch's offset and initial state, and joins them."""
        for block, root, start in zip(blocks, self._roots, self._starts, strict=True):
            block *= root
            block -= (block @ start.T) @ start
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]


def refit(equations: Sequence[Equation], stretches: Sequence[Stretch]) -> list[Equation]:
    return [Equation(stretches, each.structure, each.noise).refined() for each in equations]


def regress(rows: Floats, targets: Floats) -> Floats:
    """Least-squares weights of `rows`, for one target or for each row of several."""
    gram = rows @ rows.T
    norms = np.sqrt(np.diag(gram)) + 1e-150
    scaled = gram / np.outer(norms, norms) + 1e-13 * np.eye(len(gram))
    return np.asarray(np.linalg.solve(scaled, (targets @ rows.T / norms).T).T / norms)


def _differences(values: Floats, count: int) -> Floats:
    rows = np.empty((count, len(values)))
    rows[0], rows[:, 0] = values, values[0]
    for index in range(1, count):
        np.subtract(rows[index - 1, 1:], rows[index - 1, :-1], out=rows[index, 1:])
    return rows


def _orthonormal(rows: Floats) -> Floats:
    gram = rows @ rows.T
    norms = np.sqrt(np.diag(gram))
    strengths, directions = np.linalg.eigh(gram / np.outer(norms, norms))
    kept = strengths > 1e-12
    return np.asarray((directions[:, kept] / np.sqrt(strengths[kept])).T / norms @ rows)


def _delta_basis(order: int) -> Floats:
    """Row k is the last tick's k-th difference, times z ** order, in powers of delta."""
    return np.array(
        [np.append(substitute(np.eye(order - k)[0], 1.0), np.zeros(k)) for k in range(order)]
    )


def _stabilise(polynomial: Floats, radius: float) -> Floats:
    """Mirrors roots into the unit circle, which leaves the noise's spectrum as it is."""
    roots = 1 + np.roots(polynomial)
    sizes = abs(roots) + 1e-300
    if sizes.max() <= radius:
        return polynomial
    return np.asarray(
        np.poly(roots / sizes * np.minimum(np.minimum(sizes, 1 / sizes), radius) - 1).real
    )
