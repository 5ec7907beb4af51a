"""The trajectories of L2: Gaussian bumps to learn, and other moves to check on."""

import itertools
from typing import NamedTuple

import numpy as np

from looprig_models.runtime.arrays import Floats
from looprig_protocol.minimum_jerk import minimum_jerk

WIDTH_PER_LAG = 0.45
SHORTEST_WIDTH_TICKS = 3.0
# A quintic from rest to rest over this many widths asks less of the actuators than the bump.
MOVE_WIDTHS = 6
CHECK_LEVELS = np.array([0.9, -0.5, 0.6])


class Bump(NamedTuple):
    """amplitude * exp(-k^2 / (2 width^2)) on one tracked sensor, while the others rest."""

    rest: Floats
    amplitude: Floats
    width_ticks: float
    widths_before: float = 4.0
    widths_after: float = 10.0
    """Long enough for the tail of an integral term."""

    @property
    def ticks(self) -> int:
        return round((self.widths_before + self.widths_after) * self.width_ticks)

    def on(self, channel: int) -> Floats:
        """As a move from rest, in amplitudes."""
        offsets = np.arange(self.ticks) / self.width_ticks - self.widths_before
        bell = np.exp(-0.5 * offsets**2)
        moves = np.zeros((self.ticks, len(self.rest)))
        moves[:, channel] = np.maximum(bell - bell[0], 0)
        return moves

    def check_trajectory(self) -> Floats:
        """Smooth moves between levels with short stays, from rest back to rest."""
        channels = np.arange(len(self.rest))
        levels = [CHECK_LEVELS[(move + channels) % len(CHECK_LEVELS)] for move in range(2)]
        levels = [0 * self.rest, *levels, 0 * self.rest]
        stay = round(2 * self.width_ticks)
        time = np.linspace(0, 1, round(MOVE_WIDTHS * self.width_ticks))
        path = np.append(minimum_jerk(time), np.ones(stay))[:, None]
        rows = [start + path * (end - start) for start, end in itertools.pairwise(levels)]
        moves = np.pad(np.concatenate(rows), ((stay, 0), (0, 0)))
        return np.asarray(self.rest + self.amplitude * moves)
