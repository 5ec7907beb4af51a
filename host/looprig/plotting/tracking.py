"""How one or several runs followed their trajectories."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from looprig.client.samples import Samples
from looprig.plotting.decimation import peak_indices
from looprig.plotting.figures import COLOURS, draw, new_figure
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Actuator, Rig, Sensor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SKETCH_ROWS = 200_000
MOST_SKETCH_PARTS = 5000


class Run(NamedTuple):
    """A row for each time. NaN leaves a gap."""

    t: Floats
    target: Floats
    """A column for each tracked sensor, like `measured`."""
    measured: Floats
    applied: Floats | None = None
    """A column for each actuator."""
    untracked: Floats | None = None
    """A column for each of the other sensors."""

    @classmethod
    def of(cls, samples: Samples) -> "Run":
        """No line is drawn across ticks that were lost."""
        rows = np.where(samples.measured[:, None], samples.rows, np.nan)
        gaps = np.flatnonzero(np.diff(samples.tick) > 1) + 1
        shown = Samples(samples.rig, np.insert(rows, gaps, np.nan, axis=0))
        t = np.insert(samples.t, gaps, samples.t[gaps])
        untracked = np.delete(shown.sensors, samples.rig.tracked_indices, axis=1)
        return cls(t, shown.target, shown.tracked, shown.applied, untracked)


class Sketch:
    """Gathers a run of any length for a figure. It thins what it has, and keeps the peaks."""

    def __init__(self) -> None:
        self._parts: list[Run] = []
        self._rows = 0

    def add(self, part: Run) -> None:
        self._parts.append(part)
        self._rows += len(part.t)
        if self._rows > MOST_SKETCH_ROWS or len(self._parts) > MOST_SKETCH_PARTS:
            run = self.run()
            lines = [run.measured - run.target, *(x for x in run[1:] if x is not None)]
            peaks = [peak_indices(line, run.t) for group in lines for line in group.T]
            kept = np.unique(np.concatenate(peaks))
            self._parts, self._rows = [Run._make(x if x is None else x[kept] for x in run)], 0

    def run(self) -> Run:
        fields = zip(*self._parts, strict=True)
        return Run._make(None if each[0] is None else np.concatenate(each) for each in fields)


def tracking_figure(rig: Rig, runs: Mapping[str, Run | Samples], title: str = "") -> "Figure":
    """Each tracked sensor with its trajectory and its error, then the other channels."""
    shown = {name: run if isinstance(run, Run) else Run.of(run) for name, run in runs.items()}
    has_error = any(np.isfinite(run.target - run.measured).any() for run in shown.values())
    actuators = rig.actuators if any(run.applied is not None for run in shown.values()) else []
    labels = [label(x, kind) for x in rig.tracked for kind in ("", " error")[: 1 + has_error]]
    has_others = any(run.untracked is not None for run in shown.values())
    others = [sensor for sensor in rig.sensors if has_others and not sensor.tracked]
    labels += [*map(label, others), *map(label, actuators)]
    figure, panels = new_figure(len(labels), title=title)
    targets: list[Floats] = []
    for number, (name, run) in enumerate(shown.items()):
        colour, below = COLOURS[number % len(COLOURS)], iter(panels)
        is_new = not any(np.array_equal(run.target, x, equal_nan=True) for x in targets)
        for target, measured in zip(run.target.T, run.measured.T, strict=True):
            axes = next(below)
            if is_new and np.isfinite(target).any():
                style = {"color": colour} if targets else {"color": "black", "label": "trajectory"}
                draw(axes, run.t, target, linestyle="--", linewidth=0.9, zorder=3, **style)
            draw(axes, run.t, measured, color=colour, label=name)
            if has_error:
                draw(next(below), run.t, measured - target, color=colour, linewidth=0.8)
        for axes, other in zip(
            below, () if run.untracked is None else run.untracked.T, strict=False
        ):
            draw(axes, run.t, other, color=colour)
        if run.applied is not None:
            for axes, applied in zip(panels[-len(actuators) :], run.applied.T, strict=True):
                draw(axes, run.t, applied, color=colour, linewidth=0.8, drawstyle="steps-pre")
        targets += [run.target] if np.isfinite(run.target).any() else []
    for axes, text in zip(panels, labels, strict=True):
        axes.set_ylabel(text)
    panels[-1].set_xlabel("time (s)")
    figure.align_ylabels()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def label(channel: Sensor | Actuator, kind: str = "") -> str:
    return f"{channel.name}{kind} ({channel.unit})" if channel.unit else f"{channel.name}{kind}"
