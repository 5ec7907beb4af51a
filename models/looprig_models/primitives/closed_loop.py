"""A frequency-domain model of the closed loop (the paper's T), and the steps that it gives."""

import math
from collections.abc import Sequence

import numpy as np

from looprig_models.primitives.shapes import WIDTH_PER_LAG
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats

# Below this share of the references' peak power, the data yields to the expected response.
TRUST_FLOOR = 1e-3
# At the bound of eq. 13 the error at the peak frequency would never shrink.
SHARE_OF_BOUND = 0.75


def expected_response(
    model: list[TransferFunction] | None, width_ticks: float, channels: int
) -> list[TransferFunction]:
    """The controller's reference model, or else the lag that the bump's width was fitted to."""
    pole = math.exp(-WIDTH_PER_LAG / width_ticks)
    return model or [TransferFunction([0.0, 1 - pole], [1.0, -pole])] * channels


class ClosedLoop:
    """Identified from `pairs` of references and outputs, for signals of up to `ticks` rows.

    The paper fits the second-order terms of eq. 14. A spectral estimate needs no order, and is
    the `expected` response wherever the pairs say nothing.
    """

    def __init__(
        self, expected: list[TransferFunction], pairs: Sequence[tuple[Floats, Floats]], ticks: int
    ) -> None:
        longest = max((len(reference) for reference, _ in pairs), default=ticks)
        self._size = 1 << (ticks + longest).bit_length()
        self._identity = np.eye(len(expected))
        diagonal = [
            np.fft.rfft(each.numerator, self._size) / np.fft.rfft(each.denominator, self._size)
            for each in expected
        ]
        self._response = np.transpose(diagonal)[:, :, None] * self._identity
        if pairs:
            inputs, outputs = (
                np.stack([self._spectrum(pair[side]) for pair in pairs], axis=2) for side in (0, 1)
            )
            power = inputs @ inputs.conj().mT
            floor = TRUST_FLOOR * np.abs(power).max()
            surprise = (outputs - self._response @ inputs) @ inputs.conj().mT
            self._response += surprise @ np.linalg.inv(power + floor * self._identity)

    def learning_rate(self, ticks: int) -> float:
        """The step xi of eq. 13, the same for all channels since they are scaled alike."""
        peak = np.linalg.norm(self._response, 2, axis=(1, 2)).max()
        return float(SHARE_OF_BOUND * ticks / peak**2)

    def reference_for(self, output: Floats, regularisation: float) -> Floats:
        """Minimises |T P - output|^2 + regularisation |P|^2, as in eqs. 11 and 15.

        The signals rest beyond both ends, which spares them the ringing that the paper saw there.
        """
        adjoint = self._response.conj().mT
        curvature = adjoint @ self._response + regularisation * self._identity
        spectrum = np.linalg.solve(curvature, adjoint @ self._spectrum(output)[:, :, None])
        reference = np.fft.irfft(spectrum[:, :, 0], self._size, axis=0)
        return (1 + regularisation) * reference[: len(output)]

    def _spectrum(self, rows: Floats) -> np.ndarray:
        return np.fft.rfft(rows, self._size, axis=0)
