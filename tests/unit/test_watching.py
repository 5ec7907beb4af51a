"""The history behind the live views, and PlotJuggler's samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from looprig.watching.history import KEPT_TICKS, History
from looprig.watching.plotjuggler import sample_maps
from looprig_protocol.recording import TICK, RowLayout
from tests.rigs import preset_rig

WHEEL = preset_rig("wheel")


def batch(ticks, angle):
    layout = RowLayout(WHEEL)
    rows = np.full((len(ticks), layout.width), np.nan)
    rows[:, :4], rows[:, layout.groups["sensors"]] = 0, 0
    rows[:, TICK], rows[:, layout.groups["sensors"].start] = ticks, angle
    return layout.as_columns(rows, WHEEL.period_s)


@settings(max_examples=25)
@given(
    skipped=st.sampled_from([1, KEPT_TICKS - 1000]),
    peak=st.integers(0, 2998),
    columns=st.integers(2, 2000),
)
def test_no_peak_is_lost_at_any_width_or_place_in_the_ring(skipped, peak, columns):
    history, angle = History(WHEEL), np.zeros(3000)
    angle[peak : peak + 2] = 7, -3
    history.add(batch([0, skipped, 2 * skipped], 0))
    for part in np.split(np.arange(3000), 12):
        history.add(batch(2 * skipped + 1 + part, angle[part]))
    low, high, _ = history.envelope(10, columns)
    trace = history.charts[0].trace
    assert low.shape[1] <= columns
    assert (np.nanmin(low[trace]), np.nanmax(high[trace])) == (-3, 7)


def test_missed_ticks_and_a_restart_leave_gaps_and_nothing_old():
    history = History(WHEEL)
    history.add(batch(range(3000), 9))
    history.add(batch([10**6, 10**9, 10**9 + 3], [9, 1, 2]))
    history.add(batch([0, 1], [3, 4]))
    values = history.envelope(2, 2000).low[history.charts[0].trace]
    [places] = np.nonzero(~np.isnan(values))
    assert values[places].tolist() == [1, 2, 3, 4]
    assert np.diff(places).tolist() == [3, 1001, 1]


@pytest.mark.parametrize("rate_hz", [0.1, 1, 10, 1000, 10_000])
def test_every_rate_has_a_usual_window(rate_hz):
    history = History(preset_rig("rc", {"rate_hz": rate_hz, "reference_model": None}))
    assert 500 <= history.usual_window_s * rate_hz <= KEPT_TICKS


def test_plotjuggler_s_time_follows_the_board_and_rises_through_a_restart():
    samples = list(sample_maps([batch([7, 8], 1), batch([9000], 2), batch([0, 1], 3)]))
    steps = np.diff([sample["timestamp"] for sample in samples])
    np.testing.assert_allclose(steps[[0, 1, 3]], [0.001, 8.992, 0.001], atol=1e-6)
    assert steps[2] > 0
    assert samples[2]["sensors"] == {"angle": 2, "radius": 0} and "target" not in samples[2]
