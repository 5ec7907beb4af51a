"""Figures keep every peak, and the step metrics match their closed forms."""

import numpy as np
import pytest

from looprig.client.samples import Samples
from looprig.plotting import Run, tracking_figure
from looprig.plotting.decimation import peak_indices
from looprig.plotting.tracking import Sketch
from looprig.recordings.metrics import find_steps
from looprig_protocol.recording import TICK, RowLayout
from tests.rigs import preset_rig

RIG = preset_rig("rc", {"rate_hz": 1000})


def samples_of(target, measured):
    layout = RowLayout(RIG)
    rows = np.zeros((len(target), layout.width))
    rows[:, TICK] = np.arange(len(target))
    rows[:, layout.groups["target"]], rows[:, layout.groups["sensors"]] = target, measured
    return Samples(RIG, rows)


def test_thinning_keeps_peaks_and_gaps():
    values = np.random.default_rng(0).normal(size=300_001)
    values[[1234, 1235, 1236, 299_999]] = 50, np.nan, -50, 60
    kept = peak_indices(values)
    assert len(kept) < 10_000 and {0, 1234, 1235, 1236, 299_999, 300_000} <= set(kept)


def test_a_sketch_of_a_long_run_stays_small_and_keeps_an_early_peak():
    sketch, random = Sketch(), np.random.default_rng(0)
    for part in range(13):
        measured = random.normal(size=(50_000, 1))
        measured[77] += 100 * (part == 0)
        sketch.add(Run(np.arange(50_000.0) + 50_000 * part, 0 * measured, measured))
    run = sketch.run()
    assert len(run.t) < 200_000 and run.t[run.measured.argmax()] == 77


def test_names_stay_text_and_no_line_crosses_lost_ticks():
    whole = samples_of(np.ones((10, 2)), np.zeros((10, 2)))
    figure = tracking_figure(RIG, {r"_$\oops$": whole[whole.tick != 5]})
    figure.draw_without_rendering()
    assert figure.legends[0].texts[-1].get_text().strip() == r"_$\oops$"
    assert np.isnan(figure.axes[0].lines[-1].get_ydata()).sum() == 1


def test_step_metrics_of_first_and_second_order_responses():
    t = np.arange(-1000, 9000) / 1000
    after = t.clip(0)
    first = 1 - np.exp(-after / 0.5)
    second = 1 - np.exp(-after) * (np.cos(3 * after) + np.sin(3 * after) / 3)
    target = np.outer(t >= 0, [2, -1])
    up, down = find_steps(samples_of(target, np.column_stack([2 * first, -second])))
    assert (up.at_s, up.start, up.end, up.overshoot_percent) == (1, 0, 2, 0)
    assert (up.rise_s, up.settling_s) == pytest.approx(0.5 * np.log([9, 20]), abs=2e-3)
    assert down.overshoot_percent == pytest.approx(100 * np.exp(-np.pi / 3), abs=0.01)
    never, _ = find_steps(samples_of(target, target / 2))
    assert (never.rise_s, never.settling_s, never.final_error) == (None, None, -1)
    assert not find_steps(samples_of(np.outer(np.sin(t), [1, 1]), target))
