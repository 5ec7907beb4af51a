"""A smooth path with exact derivatives, from a reference that may be rough.

Differences of the reference would turn one rounded digit into full torque. Instead, each tick
fits a quintic to the previewed rows that starts from the path's position, speed and
acceleration, and moves one tick along it. A path is those three rows, with a column for each axis.
"""

import numpy as np
from numpy.polynomial import legendre, polynomial
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats
from looprig_models.runtime.description import MAX_PREVIEW
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

FEWEST_ROWS = 8
SHARP_SHARE = 0.2
START_DEGREE = 4
BEND_DEGREES = [4, 5]


class PathFit:
    """The path runs `lead` ticks ahead of the present.

    `taps @ window` is all that it needs of the window; the methods call that the `summary`.
    """

    def __init__(self, rig: Rig, usual_horizon_s: float, lead: int) -> None:
        self._period_s, self.lead = rig.period_s, lead
        given_s = rig.rotational.preview_s if rig.rotational else None
        rows = (
            rig.ticks(given_s) if given_s else min(rig.ticks(usual_horizon_s), MAX_PREVIEW - lead)
        )
        rows = max(rows, 2 * FEWEST_ROWS)
        self.horizon_s = rows * rig.period_s
        self.preview = self.lead + rows - 1
        if self.preview > MAX_PREVIEW:
            raise InputError(
                f"The controller would read {self.preview} ticks ahead, and the most is "
                f"{MAX_PREVIEW}. Set `rotational.preview_s` to "
                f"{(MAX_PREVIEW - self.lead) * rig.period_s:.3g} or less."
            )
        self._smooth, smooth_taps = self._step(rows)
        self._sharp, sharp_taps = self._step(max(round(SHARP_SHARE * rows), FEWEST_ROWS))
        shapes = legendre.legvander(np.linspace(-1, 1, rows), max(BEND_DEGREES))
        self._start_rows = self.lead + rows // 2
        start_times = np.arange(self._start_rows) / self._start_rows
        self.taps = np.vstack(
            [
                self._placed(smooth_taps, self.lead),
                self._placed(sharp_taps, self.lead),
                self._placed(np.linalg.pinv(shapes)[BEND_DEGREES], self.lead),
                self._placed(np.linalg.pinv(polynomial.polyvander(start_times, START_DEGREE)), 0),
            ]
        )

    def start(self, summary: Floats, tick: int) -> Floats:
        """The path `tick` ticks from now, for a controller that has none yet."""
        at_tick = self._derivatives(START_DEGREE, tick, self._start_rows)
        return at_tick @ summary[-START_DEGREE - 1 :]

    def smooth(self, path: Floats, summary: Floats) -> Floats:
        """The path a tick later."""
        return self._smooth @ path + summary[:3]

    def sharp(self, path: Floats, summary: Floats) -> Floats:
        """The same from the nearest rows alone, which rounds a corner less."""
        return self._sharp @ path + summary[3:6]

    def bends(self, summary: Floats) -> Floats:
        """How far the window departs from a cubic."""
        return summary[6 : 6 + len(BEND_DEGREES)]

    def _step(self, rows: int) -> tuple[Floats, Floats]:
        """The matrices that give the next path from the present one and from `rows` rows."""
        times = np.arange(rows) / rows
        powers, weights = polynomial.polyvander(times, 5), 1 - times
        fit = np.linalg.pinv(powers[:, 3:] * weights[:, None]) * weights
        given = np.linalg.inv(self._derivatives(2, 0, rows))
        later = self._derivatives(5, 1, rows)
        return (later[:, :3] - later[:, 3:] @ fit @ powers[:, :3]) @ given, later[:, 3:] @ fit

    def _derivatives(self, degree: int, tick: int, rows: int) -> Floats:
        """From the coefficients of a polynomial in (tick / rows) to a path."""
        per_second = 1 / (rows * self._period_s)
        derived = (polynomial.polyder(np.eye(degree + 1), order, per_second) for order in range(3))
        return np.array([polynomial.polyval(tick / rows, each) for each in derived])

    def _placed(self, taps: NDArray[np.floating], first: int) -> Floats:
        return np.pad(
            taps.astype(float), ((0, 0), (first, 1 + self.preview - first - taps.shape[1]))
        )
