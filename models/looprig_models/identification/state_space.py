"""Discrete linear systems, in coordinates that stay accurate when poles crowd near z = 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import schur

from looprig_models.runtime.arrays import Floats

Spectrum = NDArray[np.complex128]
"""A matrix for each frequency."""


class StateSpace(NamedTuple):
    """x[k+1] = a x + b u, and y = c x + d u."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats

    def response(self, frequencies: Floats) -> Spectrum:
        """Frequencies are in radians a tick. One Schur form serves them all."""
        triangle, basis = schur(self.a, output="complex")
        size, inputs = self.b.shape
        z = np.repeat(np.exp(1j * frequencies), inputs)
        states = np.tile(basis.conj().T @ self.b, len(frequencies))
        for row in reversed(range(size)):
            states[row] += triangle[row, row + 1 :] @ states[row + 1 :]
            states[row] /= z - triangle[row, row]
        outputs = (self.c @ basis @ states).reshape(len(self.c), len(frequencies), inputs)
        return np.asarray(outputs.transpose(1, 0, 2) + self.d)


def signals(*sizes: int) -> list[Floats]:
    """The rows that pick each part out of a stacked vector.

    Linear maths written on them yields its own matrix.
    """
    return np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])


def substitute(polynomial: Sequence[float] | Floats, shift: float) -> Floats:
    """The coefficients of p(x + shift), highest power first."""
    result = np.array(polynomial[:1], float)
    for coefficient in polynomial[1:]:
        result = np.convolve(result, [1.0, shift])
        result[-1] += coefficient
    return result


def observer_form(denominator: Floats, numerators: Floats) -> tuple[Floats, Floats]:
    """`a` and `b` of numerators / denominator, whose output is the first state.

    The polynomials are in delta = z - 1; the denominator is monic, and one degree higher.
    """
    order = len(denominator) - 1
    rates = np.eye(order, k=1)
    rates[:, 0] = -denominator[1:]
    pace = np.clip(abs(np.roots(denominator)).max(), 0.01, 1.0)
    scale = pace ** np.arange(order)[:, None]
    return np.eye(order) + rates * scale.T / scale, numerators.T / scale
