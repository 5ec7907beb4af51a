"""The two runs of a demo side by side, as figures and as a picture."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from looprig.client.samples import Samples
from looprig.plotting import tracking_figure
from looprig.text_table import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MSE = dict[str, float]


def errors_by_period(samples: Samples, events: Mapping[str, float]) -> dict[str, MSE]:
    """The mean square errors between events; nothing if none falls inside the run."""
    inside = _events_inside(samples, events)
    starts = [("at first", 0.0), *((f"after {name}", at) for name, at in inside)]
    return {
        label: samples[(samples.t >= start) & (samples.t < end)].mse
        for (label, start), (_, end) in itertools.pairwise([*starts, ("", float("inf"))])
        if inside
    }


def error_table(runs: Mapping[str, Samples], events: Mapping[str, float]) -> str:
    columns = [{"": samples.mse} | errors_by_period(samples, events) for samples in runs.values()]
    baseline, ours = columns
    rows = [["Mean square error", *runs, "ratio"]]
    for period, errors in ours.items():
        for sensor, error in errors.items():
            other = baseline[period][sensor]
            ratio = f"{float(f'{other / error:.2g}'):,.10g}" if error else ""
            rows.append([f"{sensor} {period}", f"{other:.2e}", f"{error:.2e}", ratio])
    return aligned(rows)


def picture(runs: Mapping[str, Samples], events: Mapping[str, float]) -> "Figure":
    *_, ours = runs.values()
    figure = tracking_figure(ours.rig, runs)
    top = figure.axes[0]
    for name, at in _events_inside(ours, events):
        top.text(at, 1.03, name, transform=top.get_xaxis_transform(), ha="center")
        for axes in figure.axes:
            axes.axvline(at, color="grey", linestyle=":")
    return figure


def _events_inside(samples: Samples, events: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(
        ((name, at) for name, at in events.items() if 0 < at < samples.t[-1]),
        key=lambda event: event[1],
    )
