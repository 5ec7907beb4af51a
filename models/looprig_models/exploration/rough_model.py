"""A low-order linear model from a few pulses: good enough to choose cautious gains."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.signal import lfilter

from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats

ORDERS = (1, 2, 3, 4)
ITERATIONS = 6
MOST_ROWS = 2000
LARGEST_POLE = 1 - 1e-6
# Each further order must cut the error by this much. What remains is seldom only noise.
WORTH_AN_ORDER = 1.3
RUNAWAY_GROWTH = 10.0


class SensorModel(NamedTuple):
    """In rising powers of 1/z, from the values in force to one sensor."""

    numerators: Floats
    """A row for each actuator."""
    denominator: Floats
    error: float


class RoughModel(NamedTuple):
    sensors: list[SensorModel]

    @classmethod
    def fit(cls, logs: Sequence[Log], hold_ticks: int) -> "RoughModel":
        dead_times = sorted({0, 1, *(hold_ticks // share for share in (32, 16, 8, 4, 2))})
        models = []
        for sensor in range(logs[0].y.shape[1]):
            fits = [
                _fit(logs, sensor, order, dead_time, hold_ticks)
                for order in ORDERS
                for dead_time in dead_times
            ]
            models.append(min(fits, key=lambda f: f.error * WORTH_AN_ORDER ** len(f.denominator)))
        return cls(models)

    def response(self, frequencies: Floats) -> np.ndarray:
        """Frequencies, in radians a tick, by sensors by actuators."""
        delay = np.exp(-1j * frequencies)
        evaluate = np.polynomial.polynomial.polyval
        rows = [
            evaluate(delay, each.numerators.T) / evaluate(delay, each.denominator)
            for each in self.sensors
        ]
        return np.moveaxis(np.array(rows), 2, 0)

    def step_responses(self, ticks: int) -> Floats:
        """Sensors by actuators by ticks."""
        step = np.ones(ticks + 1)
        return np.array(
            [
                [lfilter(numerator, each.denominator, step) for numerator in each.numerators]
                for each in self.sensors
            ]
        )


def grows_by_itself(log: Log, sensor: int) -> bool:
    """Whether an unstable pole would multiply a deviation many times over this log."""
    ticks = len(log.y)
    prefilter = np.poly([math.exp(-20 / ticks)] * 2).astype(float)
    pole = np.abs(np.roots(_denominator([log], sensor, prefilter, 0))).max()
    return bool(pole > RUNAWAY_GROWTH ** (1 / ticks))


def _fit(logs: Sequence[Log], sensor: int, order: int, dead_time: int, hold: int) -> SensorModel:
    """Steiglitz and McBride's iteration, which minimises the simulated output's error."""
    denominator = np.poly([math.exp(-4 / hold)] * order).astype(float)
    y = np.concatenate([log.y[:, sensor] for log in logs])
    fits = []
    for _ in range(ITERATIONS):
        poles = np.roots(_denominator(logs, sensor, denominator, dead_time))
        radius = np.maximum(np.abs(poles), 1e-9)
        denominator = np.poly(
            poles / radius * np.minimum(radius, 1 / radius).clip(max=LARGEST_POLE)
        ).real.astype(float)
        columns = _causes(logs, denominator, dead_time)
        weights = _solve(columns, y)
        numerators = weights[: order * logs[0].u.shape[1]].reshape(order, -1).T
        error = float(np.mean((columns @ weights - y) ** 2))
        fits.append(
            SensorModel(np.pad(numerators, ((0, 0), (1 + dead_time, 0))), denominator, error)
        )
    return min(fits, key=lambda fit: fit.error)


def _denominator(logs: Sequence[Log], sensor: int, prefilter: Floats, dead_time: int) -> Floats:
    order = len(prefilter) - 1
    outputs = np.concatenate(
        [_lagged(log.y[:, [sensor]], prefilter, range(order + 1)) for log in logs]
    )
    columns = np.hstack([-outputs[:, 1:], _causes(logs, prefilter, dead_time)])
    return np.append(1.0, _solve(columns, outputs[:, 0])[:order])


def _causes(logs: Sequence[Log], denominator: Floats, dead_time: int) -> Floats:
    """Filtered inputs, an offset, and each log's own free motion."""
    order = len(denominator) - 1
    lags = range(1 + dead_time, 1 + dead_time + order)
    inputs, free = [], []
    for log in logs:
        ones = np.ones((len(log.u), 1))
        offset = _lagged(ones, denominator, range(1))
        inputs.append(np.hstack([_lagged(log.u, denominator, lags), offset]))
        free.append(_lagged(np.eye(len(log.u), 1), denominator, range(order)))
    return np.hstack([np.concatenate(inputs), block_diag(*free)])


def _lagged(signals: Floats, denominator: Floats, lags: range) -> Floats:
    filtered = lfilter([1.0], denominator, signals, axis=0)
    padded = np.concatenate([np.zeros((lags.stop, signals.shape[1])), filtered])
    return np.hstack([padded[lags.stop - lag :][: len(signals)] for lag in lags])


def _solve(columns: Floats, wanted: Floats) -> Floats:
    stride = 1 + len(wanted) // MOST_ROWS
    # A free motion that has died out leaves denormal numbers, which are very slow.
    columns, wanted = np.where(np.abs(columns) < 1e-30, 0, columns)[::stride], wanted[::stride]
    norms = np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    return np.asarray(np.linalg.lstsq(columns / norms, wanted, rcond=1e-12)[0] / norms)
