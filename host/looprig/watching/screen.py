"""A rig as one screen of a terminal. Names go in as Text, so none is taken for markup."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.text import Text

from looprig.text_table import printable
from looprig.watching.history import Chart, Envelope
from looprig.watching.monitor import View
from looprig.watching.summary import Summary, summarise
from looprig_models.runtime.arrays import Floats

MODE_COLOURS = {"safe": "blue", "fallback": "yellow", "control": "green", "fault": "red"}
TRACE_COLOURS = {"sensor": "cyan", "actuator": "magenta"}
TARGET_COLOUR = "yellow"
LABEL_WIDTH, SCALE_WIDTH, TALLEST_CHART = 18, 10, 8
BARS = " ▁▂▃▄▅▆▇█"
# A braille character is two dots wide and four high, and each dot is a bit of its code.
BRAILLE_BLANK = 0x2800
BRAILLE_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


def screen(view: View, seconds: float, console: Console) -> Text:
    summary = summarise(view)
    colour = MODE_COLOURS.get(summary.mode, "red")
    top = [
        Text.assemble(
            (f"{summary.name} ", "bold"),
            (f" {summary.mode.upper()} ", f"bold reverse {colour}"),
            f" {summary.meaning}",
        ),
        *(Text(printable(problem.replace("\n", " ")), "bold red") for problem in summary.problems),
    ]
    notes = summary.details | ({"turnaround": _bars(summary)} if summary.turnaround else {})
    bottom = [
        *(
            Text.assemble((f"{label:<11} ", "dim"), printable(text))
            for label, text in notes.items()
        ),
        Text(f"The last {seconds:g} s. Ctrl-C ends this view and leaves the rig as it is.", "dim"),
    ]
    top = [line for text in top for line in text.wrap(console, console.width)]
    charts = view.history.charts
    room = (console.height - len(top) - len(bottom) - 1) // len(charts)
    height = min(max(room - 1, 1), TALLEST_CHART)
    width = max(console.width - LABEL_WIDTH - SCALE_WIDTH - 2, 4)
    envelope = view.history.envelope(seconds, 2 * width)
    gap = [Text()] if room > 1 else []
    middle = [
        line for chart in charts for line in gap + _chart(chart, summary, envelope, width, height)
    ]
    return Text("\n", no_wrap=True, overflow="ellipsis").join([*top, *middle, Text(), *bottom])


def _chart(
    chart: Chart, summary: Summary, envelope: Envelope, width: int, height: int
) -> list[Text]:
    traces = [chart.trace] + ([chart.target_trace] if chart.target_trace else [])
    # Stretching repeats columns and drops none.
    stretch = np.arange(2 * width) * envelope.low.shape[1] // (2 * width)
    low, high = envelope.low[traces][:, stretch], envelope.high[traces][:, stretch]
    bottom, top = np.fmin.reduce(low, axis=None), np.fmax.reduce(high, axis=None)
    margin = max(chart.least_span - (top - bottom), 0) / 2
    bottom, top = bottom - margin, top + margin
    measured, *target = (
        _cells((top - each_high) / (top - bottom), (top - each_low) / (top - bottom), height)
        for each_low, each_high in zip(low, high, strict=True)
    )
    codes = measured | target[0] if target else measured
    scale = {} if math.isnan(top) or height == 1 else {0: f"{top:.4g}", height - 1: f"{bottom:.4g}"}
    lines = []
    for row, label in zip(range(height), _labels(chart, summary, height), strict=False):
        label.truncate(LABEL_WIDTH, overflow="ellipsis", pad=True)
        line = Text.assemble(label, (f"{scale.get(row, ''):>{SCALE_WIDTH}} │", "dim"))
        cells = zip(measured[row].tolist(), codes[row].tolist(), strict=True)
        for is_target, run in itertools.groupby(cells, lambda cell: cell[1] and not cell[0]):
            dots = "".join(chr(BRAILLE_BLANK + code) if code else " " for _, code in run)
            line.append(dots, TARGET_COLOUR if is_target else TRACE_COLOURS[chart.kind])
        lines.append(line)
    return lines


def _labels(chart: Chart, summary: Summary, height: int) -> list[Text]:
    value, target = summary.values.get(chart.name), summary.targets.get(chart.name)
    unit = printable(chart.unit)
    reading = Text("" if value is None else f"{value:.5g} {unit}", TRACE_COLOURS[chart.kind])
    name = Text(chart.name, "bold")
    if height == 1:
        name.truncate(LABEL_WIDTH // 3, overflow="ellipsis")
        return [Text(" ").join([name, reading])]
    wanted = Text("" if target is None else f"target {target:.5g}", TARGET_COLOUR)
    return [name, reading, wanted, *(Text() for _ in range(height))]


def _cells(upper: Floats, lower: Floats, height: int) -> NDArray[np.int64]:
    """Braille codes that fill each column between two depths, where 0 is the top and 1 the foot."""
    dots = np.arange(4 * height)[:, None]
    lit = (np.rint(upper * dots[-1]) <= dots) & (dots <= np.rint(lower * dots[-1]))
    codes: NDArray[np.int64] = np.einsum("rycx,yx->rc", lit.reshape(height, 4, -1, 2), BRAILLE_BITS)
    return codes


def _bars(summary: Summary) -> str:
    """On a logarithmic scale, where one slow answer in a million still shows."""
    labels, counts = zip(*summary.turnaround, strict=True)
    heights = np.ceil(np.log1p(counts) / np.log1p(max(counts)) * (len(BARS) - 1))
    return f"under {labels[0]} {''.join(2 * BARS[int(each)] for each in heights)} {labels[-1]}"
