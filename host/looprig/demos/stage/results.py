"""The two runs of a demo side by side, as figures and as a picture."""

import io
import itertools
from collections.abc import Mapping

from looprig.client.samples import Samples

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
            ratio = f"{other / error:,.1f}" if error else ""
            rows.append([f"{sensor} {period}", f"{other:.2e}", f"{error:.2e}", ratio])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows
    )


def picture(runs: Mapping[str, Samples], events: Mapping[str, float], kind: str) -> bytes:
    """A column for each tracked sensor, with its path above its error, and the actuators below."""
    from matplotlib.figure import Figure

    *_, ours = runs.values()
    rig = ours.rig
    figure = Figure(figsize=(5 + 4.5 * len(rig.tracked), 8), layout="constrained")
    paths, errors, actions = figure.subplots(3, len(rig.tracked), sharex=True, squeeze=False)
    for index, (sensor, actuator) in enumerate(zip(rig.tracked, rig.actuators, strict=False)):
        for (name, run), colour in zip(runs.items(), ("tab:orange", "tab:blue"), strict=True):
            style = {"color": colour, "linewidth": 1}
            paths[index].plot(run.t, run.tracked[:, index], label=name, **style)
            errors[index].plot(run.t, run.error[:, index], **style)
            actions[index].plot(run.t, run.applied[:, index], **style)
        paths[index].plot(ours.t, ours.target[:, index], "k--", linewidth=0.8, label="trajectory")
        paths[index].set_ylabel(_label(sensor.name, sensor.unit))
        errors[index].set_ylabel(_label(f"error of {sensor.name}", sensor.unit))
        actions[index].set(ylabel=_label(actuator.name, actuator.unit), xlabel="time (s)")
    for name, at in _events_inside(ours, events):
        for axes in figure.axes:
            axes.axvline(at, color="grey", linestyle=":")
        for axes in paths:
            axes.text(at, 1.01, name, transform=axes.get_xaxis_transform(), ha="center")
    figure.legend(*paths[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    content = io.BytesIO()
    figure.savefig(content, format=kind)
    return content.getvalue()


def _events_inside(samples: Samples, events: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(
        ((name, at) for name, at in events.items() if 0 < at < samples.t[-1]),
        key=lambda event: event[1],
    )


def _label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
