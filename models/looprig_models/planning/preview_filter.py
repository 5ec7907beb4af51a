"""A filter with look-ahead, which plans a trajectory of any length as it streams by."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from looprig_models.reference_model import inverse_taps
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats


class PreviewFilter(NamedTuple):
    """reference[k] = sum(taps[i] @ target[k + ahead - i]), with more than `ahead` taps."""

    taps: Floats
    ahead: int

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

    def plan(self, targets: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Pairs of target and reference rows. The first `ahead` rows are the run-up at rest."""
        overlap = len(self.taps) - 1
        carried: Floats | None = None
        for chunk in targets:
            if len(chunk):
                before = np.repeat(chunk[:1], overlap, axis=0) if carried is None else carried
                rows = np.concatenate([before, chunk])
                carried = rows[len(rows) - overlap :]
                yield self._filter(rows)
        if carried is not None and self.ahead:
            yield self._filter(np.pad(carried, ((0, self.ahead), (0, 0)), mode="edge"))

    def _filter(self, rows: Floats) -> tuple[Floats, Floats]:
        overlap = len(self.taps) - 1
        count = len(rows) - overlap
        reference = np.zeros((count, rows.shape[1]))
        for lag, tap in enumerate(self.taps):
            reference += rows[overlap - lag :][:count] @ tap.T
        return rows[overlap - self.ahead :][:count], reference
