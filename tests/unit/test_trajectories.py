"""From a file or a built-in signal to rows at the rig's rate."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator

from looprig.cli.main import parse
from looprig.streaming import open_trajectory, read_trajectory, trajectory
from looprig.streaming.resampling import Knots, resample
from looprig.streaming.signals import open_signal
from looprig.tables.text import lines
from looprig_protocol.errors import InputError
from tests.rigs import preset_rig, write_preset

RIG = preset_rig("rc")
knot_lists = st.lists(
    st.tuples(st.floats(0.01, 3), st.sampled_from([0.0, 1.0]) | st.floats(-100, 100)),
    min_size=1,
    max_size=12,
)


def resampled(time_s, values, rate_hz, between="smooth", size=1000):
    time_s, values = np.asarray(time_s, float), np.asarray(values, float)[:, None]
    parts = (Knots(time_s[i : i + size], values[i : i + size]) for i in range(0, len(time_s), size))
    return np.concatenate(list(resample(parts, rate_hz, between)))[:, 0]


def rows_of(text, *options, held=None):
    Path("path.csv").write_text(text)
    return read_trajectory(Path("path.csv"), RIG, parse(["stream", "path.csv", *options]), held)


def signal(*options):
    arguments = parse(["stream", "--signal", *options])
    return np.concatenate(list(open_signal(RIG, arguments, {"y1": 1, "y2": 0}).chunks))


@given(knot_lists, st.integers(1, 4))
def test_the_curve_is_monotone_between_rows_however_they_arrive(knots, size):
    steps, values = np.transpose(knots)
    time_s = np.cumsum(steps) - steps[0]
    rows = resampled(time_s, values, 100)
    assert (rows[0], rows[-1]) == (values[0], values[-1])
    np.testing.assert_allclose(resampled(time_s, values, 100, size=size), rows, atol=1e-9)
    for start, end, rise in zip(time_s, time_s[1:], np.diff(values), strict=False):
        between = rows[int(np.ceil(100 * start)) : int(100 * end) + 1]
        assert (np.diff(between) * np.sign(rise) >= -1e-9).all()
        assert np.ptp(between) <= abs(rise) + 1e-9 if len(between) else True


def test_the_acceleration_has_no_jumps_where_a_monotone_cubic_has_them():
    values = np.random.default_rng(0).normal(size=30).cumsum()
    ours = resampled(range(30), values, 1000)
    cubic = PchipInterpolator(range(30), values)(np.arange(len(ours)) / 1000)
    assert np.abs(np.diff(ours, 3)).max() < np.abs(np.diff(cubic, 3)).max() / 30


def test_it_is_about_as_faithful_to_a_smooth_path_as_a_monotone_cubic():
    time_s = np.arange(0, 20, 0.3)
    ours = resampled(time_s, np.sin(time_s), 1000)[:-1]
    t = np.arange(len(ours)) / 1000
    cubic = PchipInterpolator(time_s, np.sin(time_s))(t)
    assert np.std(ours - np.sin(t)) < 1.2 * np.std(cubic - np.sin(t))


def test_lines_stay_straight_and_rows_on_ticks_stay_exact():
    np.testing.assert_allclose(resampled([0, 1, 4, 5], [0, 2, 8, 10], 10), np.arange(51) / 5)
    values = np.random.default_rng(1).normal(size=5000)
    np.testing.assert_array_equal(resampled(np.arange(5000) * 0.1, values, 10), values)


def test_steps_and_ramps():
    assert resampled([0, 0.3, 0.45], [1, 2, 3], 10, "steps").tolist() == [1, 1, 1, 2, 2, 3]
    assert resampled([0, 2, 3], [0, 2, 0], 2, "ramps").tolist() == [0, 0.5, 1, 1.5, 2, 1, 0]


def test_map_scale_offset_and_speed_while_the_other_sensor_holds():
    options = "--map", "y2=amps", "--scale", "0.1", "--offset", "y2=-1", "--speed", "5"
    rows = rows_of("t,amps\n3,0\n4,20\n", *options, held={"y1": 0.7})
    assert rows.tolist() == [[0.7, -1], [0.7, 0], [0.7, 1]]


def test_a_missing_column_is_refused_unless_it_is_held():
    with pytest.raises(InputError, match="--hold y2"):
        rows_of("t,y1\n0,1\n")
    assert rows_of("t,y1 (mV)\n0,500\n", "--hold", "y2").tolist() == [[0.5, 0]]


@pytest.mark.parametrize("kept", [1, 1000])
def test_laps_that_meet_join_exactly_and_others_at_the_rate_limit(kept, monkeypatch):
    monkeypatch.setattr(trajectory, "MOST_KEPT_ROWS", kept)
    closed = rows_of("t,y1,y2\n0,0,0\n1,1,0\n2,0,0\n", "--repeat", "3", "--between", "ramps")
    np.testing.assert_allclose(
        closed[:, 0], np.interp(range(61), range(0, 61, 10), [0, 1] * 3 + [0])
    )
    ramp = "t,y1,y2\n" + "".join(f"{k / 10},{k / 25 - 2},0\n" for k in range(101))
    speeds = np.diff(rows_of(ramp, "--repeat", "2")[:, 0]) * RIG.rate_hz
    assert 0.9 < -speeds.min() / RIG.max_rate(RIG.tracked[0]) <= 1.001


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("2,9,0", [], r"line 4: y1 = 9 is outside its limits, -2.5 to 2.5"),
        ("2,0,2", ["--scale", "2"], r"line 4: y2 = 4 \(from 2\) is outside"),
        ("2,1e308,0", ["--scale", "2"], "line 4: y1 = inf"),
        ("1e300,0,0", [], "line 4.*the most is a year"),
        ("2,0,0", ["--scale", "y3=2"], "--scale cannot apply to 'y3'"),
    ],
)
def test_a_row_out_of_bounds_is_refused_with_its_line(row, options, message):
    with pytest.raises(InputError, match=message):
        rows_of(f"t,y1,y2\n0,0,0\n1,1,1\n{row}\n", *options)


def test_a_long_file_is_checked_to_its_end_and_played_in_constant_memory(monkeypatch):
    monkeypatch.setattr(trajectory, "MOST_KEPT_ROWS", 1000)
    monkeypatch.setattr(lines, "PIECE_BYTES", 2**15)
    path, peaks = Path("long.csv"), []
    for count in (5000, 20_000):
        path.write_text("t,y1,y2\n" + "".join(f"{k:6},0.250000,-0.500000\n" for k in range(count)))
        tracemalloc.start()
        ticks = sum(map(len, open_trajectory(path, RIG).chunks))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert ticks == 10 * count - 9
    assert peaks[1] < 1.3 * peaks[0]
    path.write_text(path.read_text() + "1,0,0\n")
    with pytest.raises(InputError, match="line 20002"):
        open_trajectory(path, RIG)


def test_repeating_forever_never_ends():
    Path("path.csv").write_text("t,y1,y2\n0,1,0\n")
    endless = open_trajectory(Path("path.csv"), RIG, parse(["stream", "x", "--repeat", "forever"]))
    assert endless.duration_s is None
    assert all((chunk == [1, 0]).all() for chunk in itertools.islice(endless.chunks, 50))


def test_built_in_signals():
    assert signal("step", "--amplitude", "y1=-2", "--for", "2").T.tolist() == [[1] * 2 + [-1] * 19]
    sine = signal("sine", "--amplitude", "0.5", "--offset", "y1=0", "--period", "4", "--for", "8")
    np.testing.assert_allclose(sine[20:61:10].T, [[0, -0.5, 0, 0.5, 0]] * 2, atol=1e-12)
    assert np.abs(sine[[0, 1, -2, -1]]).max() < 1e-3
    chirp = signal("chirp", "--amplitude", "y2=1", "--period", "20", "2", "--for", "2000")[:, 0]
    half_periods = np.diff(np.flatnonzero(np.diff(chirp[1:-1] > 0))) / 10
    assert half_periods[[0, -1]] == pytest.approx([10, 1], rel=0.1)
    prbs = signal("prbs", "--amplitude", "1", "--offset", "0", "--period", "0.1", "--for", "3276.6")
    assert prbs[:, 0] @ np.roll(prbs[:, 0], 5) == prbs[:, 0] @ prbs[:, 1] == -1
    with pytest.raises(InputError, match=r"y1 would go from -1 to 3"):
        signal("sine", "--amplitude", "2", "--period", "4", "--for", "4")


def test_a_dry_run_needs_no_daemon_and_replaces_no_plot(looprig, tmp_path):
    write_preset("rc", tmp_path / "rig.toml")
    Path("path.csv").write_text("t,y1,y2\n0,0,1\n4,2,1\n")
    words = "stream", "path.csv", "--dry-run", "--plot", "dry.svg"
    result = looprig(*words)
    assert result["duration_s"] == 4
    assert result["sensors"]["y1"] == pytest.approx({"min": 0, "max": 2, "max_rate": 0.5})
    assert "--force" in looprig(*words, status=2)["error"]
