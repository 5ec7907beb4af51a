"""How well a run tracked, and how it took its steps."""

from typing import Any, NamedTuple

import numpy as np

from looprig.client.samples import Samples
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

SETTLED_SHARE = 0.05
SMALLEST_STEP_SHARE = 0.01
SHORTEST_REST_TICKS = 10
REST_TO_MOVE = 3


class ErrorTally:
    """Measured minus target, batch after batch, over the measured ticks that had a target."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.ticks = 0
        self._sum, self._squares, self._peak = np.zeros((3, len(rig.tracked)))

    def add(self, samples: Samples) -> None:
        error = samples.measured_error
        self.ticks += len(error)
        self._sum += error.sum(axis=0)
        self._squares += (error**2).sum(axis=0)
        self._peak = np.maximum(self._peak, np.abs(error).max(axis=0, initial=0))

    def figures(self) -> dict[str, dict[str, float]]:
        """Each for every tracked sensor; NaN while there is nothing to count."""
        count = self.ticks or np.nan
        figures = {
            "mse": self._squares / count,
            "rms_error": np.sqrt(self._squares / count),
            "mean_error": self._sum / count,
            "max_error": self._peak * (count / count),
        }
        names = self._rig.tracked_names
        return {key: dict(zip(names, x.tolist(), strict=True)) for key, x in figures.items()}

    def table(self) -> list[list[str]]:
        figures = self.figures().values()
        return [
            ["sensor", "mean square error", "rms", "mean", "largest", "unit"],
            *(
                [x.name, *(f"{each[x.name]:.3g}" for each in figures), x.unit]
                for x in self._rig.tracked
            ),
        ]


class Step(NamedTuple):
    """Times count from the start of the step. None means that it never happened."""

    sensor: str
    at_s: float
    start: float
    end: float
    rise_s: float | None
    """From 10 % to 90 %."""
    overshoot_percent: float
    settling_s: float | None
    """Until it stays within 5 % of the step."""
    final_error: float
    """The mean over the last tenth of the rest."""


def find_steps(samples: Samples) -> list[Step]:
    """A step is a quick move of the target that is followed by a much longer rest."""
    samples, steps = samples[samples.measured], []
    t, columns = samples.t, zip(samples.target.T, samples.tracked.T, strict=True)
    for sensor, (target, measured) in zip(samples.rig.tracked, columns, strict=True):
        known = np.isfinite(target)
        moves = np.append(False, known[1:] & (target[1:] != target[:-1]))
        begins = np.flatnonzero(moves[1:] & ~moves[:-1]) + 1
        arrivals = np.flatnonzero(moves & ~np.append(moves[1:], False))
        breaks = np.append(np.flatnonzero(moves | ~known), len(t))
        for begin, arrival in zip(begins, arrivals, strict=True):
            end = breaks[np.searchsorted(breaks, arrival, side="right")]
            start = target[begin - 1] if known[begin - 1] else measured[begin]
            rests = end - arrival >= max(SHORTEST_REST_TICKS, REST_TO_MOVE * (arrival - begin))
            if rests and abs(target[arrival] - start) >= SMALLEST_STEP_SHARE * sensor.span:
                span = slice(begin, end)
                steps.append(_step(sensor.name, t[span], measured[span], start, target[arrival]))
    return sorted(steps, key=lambda step: step.at_s)


def _step(sensor: str, t: Floats, measured: Floats, start: float, end: float) -> Step:
    progress = (measured - start) / (end - start)
    outside = np.flatnonzero(~(np.abs(progress - 1) <= SETTLED_SHARE))
    settled = outside[-1] + 1 if len(outside) else 0
    rise_s = t[(progress >= 0.9).argmax()] - t[(progress >= 0.1).argmax()]
    figures: list[Any] = [
        float(rise_s) if (progress >= 0.9).any() else None,
        100 * max(0.0, float(progress.max()) - 1),
        float(t[settled] - t[0]) if settled < 0.9 * len(t) else None,
        float(measured[-(len(t) // 10) :].mean() - end),
    ]
    return Step(sensor, float(t[0]), float(start), float(end), *figures)
