"""Filter 13, told what acceleration was asked for, so that it neither lags nor winds up."""

from collections.abc import Sequence

import numpy as np

from looprig_models.runtime.arrays import Floats

POSITION, SPEED, DEFORMATION = range(3)


class Observer:
    """An estimate has the rows position, speed and deformation, and a column for each signal.

    The deformation is the asked acceleration less the realised one. Adding it to the desired
    acceleration is the paper's fixed-point iteration for a large R, with the two aligned in time.
    """

    def __init__(self, rates: Sequence[float], period_s: float) -> None:
        """Its errors decay at the three `rates`, in 1/s."""
        self._push = np.array([[period_s**2 / 2], [period_s], [0.0]])
        self._coast = np.eye(3)
        self._coast[POSITION, SPEED] = period_s
        self._coast[:, [DEFORMATION]] -= self._push
        # Ackermann's formula, for a filter that corrects before it predicts.
        seen = [np.linalg.matrix_power(self._coast, power)[POSITION] for power in (1, 2, 3)]
        factors = [self._coast - np.exp(-rate * period_s) * np.eye(3) for rate in rates]
        self._gain = np.linalg.multi_dot([*factors, np.linalg.inv(seen)[:, 2:]])

    def corrected(self, estimate: Floats, measured: Floats | float) -> Floats:
        return np.asarray(estimate + self._gain * (measured - estimate[POSITION]))

    def predicted(self, estimate: Floats, *asked: Floats | float) -> Floats:
        """One tick later for each acceleration."""
        for acceleration in asked:
            estimate = self._coast @ estimate + self._push * acceleration
        return estimate

    def amended(self, estimate: Floats, excess: Floats) -> Floats:
        """Adds an acceleration that it was not told of, over the tick before the last."""
        return np.asarray(estimate + self._coast @ self._push * excess)
