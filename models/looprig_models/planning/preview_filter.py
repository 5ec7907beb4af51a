"""A filter with look-ahead, which plans a trajectory of any length as it streams by."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from looprig_models.planning.limits import Limits
from looprig_models.reference_model import inverse_taps
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats

# Up to this many products, summing them is quicker than a Fourier transform.
DIRECT_PRODUCTS = 20_000


class PreviewFilter(NamedTuple):
    """reference[k] = sum(taps[i] @ target[k + ahead - i]), with more than `ahead` taps."""

    taps: Floats
    ahead: int
    limits: Limits | None = None
    """They change what the reference aims for. The targets are left as they are."""

    @classmethod
    def inverse_of(cls, model: list[TransferFunction] | None, channels: int) -> "PreviewFilter":
        """With no model, the reference is the trajectory itself."""
        if model is None:
            return cls(np.eye(channels)[None], 0)
        inverses = [inverse_taps(channel) for channel in model]
        ahead = max(lead for _, lead in inverses)
        behind = max(0, *(len(taps) - 1 - lead for taps, lead in inverses))
        matrix = np.zeros((ahead + 1 + behind, channels, channels))
        for channel, (taps, lead) in enumerate(inverses):
            matrix[ahead - lead : ahead - lead + len(taps), channel, channel] = taps
        return cls(matrix, ahead)

    def within(self, limits: Limits) -> "PreviewFilter":
        """The added zero taps cover the rows that `limits` reads, so chunks still join exactly."""
        taps = np.pad(self.taps, ((limits.ahead, limits.behind), (0, 0), (0, 0)))
        return PreviewFilter(taps, self.ahead + limits.ahead, limits)

    def plan(self, targets: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Pairs of target and reference rows. The first `ahead` rows are the run-up at rest."""
        overlap = len(self.taps) - 1
        # Blocks that just fill a Fourier transform keep the time linear in the length.
        block_rows = (1 << max(overlap.bit_length() + 2, 14)) - overlap
        carried: Floats | None = None
        for chunk in targets:
            for start in range(0, len(chunk), block_rows):
                before = np.repeat(chunk[:1], overlap, axis=0) if carried is None else carried
                rows = np.concatenate([before, chunk[start : start + block_rows]])
                carried = rows[len(rows) - overlap :]
                yield self._filter(rows)
        if carried is not None and self.ahead:
            yield self._filter(np.pad(carried, ((0, self.ahead), (0, 0)), mode="edge"))

    def reference_for(self, target: Floats) -> Floats:
        """Row for row, without the run-up. Suits a target that starts at rest."""
        return np.concatenate([reference for _, reference in self.plan([target])])[self.ahead :]

    def _filter(self, rows: Floats) -> tuple[Floats, Floats]:
        overlap = len(self.taps) - 1
        count = len(rows) - overlap
        aim = self.limits.aim_for(rows) if self.limits else rows
        if not overlap:
            reference = aim @ self.taps[0].T
        elif count * len(self.taps) <= DIRECT_PRODUCTS:
            windows = sliding_window_view(aim, len(self.taps), axis=0)
            reference = np.einsum("kjl,lij->ki", windows, self.taps[::-1])
        else:
            size = 1 << (len(rows) - 1).bit_length()
            taps, moves = (np.fft.rfft(each, size, axis=0) for each in (self.taps, aim - aim[0]))
            filtered = np.fft.irfft(np.einsum("kij,kj->ki", taps, moves), size, axis=0)
            reference = filtered[overlap : len(rows)] + self.taps.sum(axis=0) @ aim[0]
        return rows[overlap - self.ahead :][:count], reference
