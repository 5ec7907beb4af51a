"""Level L3: the streaming planner and Algorithm 2."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from looprig_models.pid import build_pid
from looprig_models.planning.from_primitives import fit_planner
from looprig_models.planning.limits import Limits
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.planning.published import plan_as_published
from looprig_models.primitives.shapes import Bump
from looprig_protocol.rig import load_rig
from tests.rigs import write_preset

COUPLING = np.array([[0.0, 0.8], [-0.6, 0.0]])
TIME = np.arange(900)
PATH = np.column_stack([np.sin(TIME / 40) ** 3, 0.5 - 0.5 * np.cos(TIME / 65)])


def coupled_loop(reference):
    """Unit steady gain, and a transient on the other channel nearly as large as its own."""
    lagged = lfilter([0, 0, 0.15], [1, -0.85], reference, axis=0)
    return lagged + lfilter([0.7, -0.7], [1, -0.7], lagged, axis=0) @ COUPLING.T


def pairs_of(bump):
    return [(bump.on(channel), coupled_loop(bump.on(channel))) for channel in (0, 1, 1, 0)]


@pytest.mark.parametrize("chunk", [1, 7, 900])
def test_a_plan_is_the_plain_sum_however_it_is_chunked(chunk):
    taps = np.random.default_rng(0).normal(size=(60, 2, 2))
    target = PATH + 3
    chunks = [target[start : start + chunk] for start in range(0, len(target), chunk)]
    targets, references = map(np.vstack, zip(*PreviewFilter(taps, 4).plan(chunks), strict=True))
    padded = np.pad(target, ((59, 4), (0, 0)), mode="edge")
    expected = [np.einsum("lij,lj->i", taps, padded[k : k + 60][::-1]) for k in range(904)]
    np.testing.assert_allclose(references, expected, atol=1e-10)
    np.testing.assert_array_equal(targets[4:], target)


def test_a_long_plan_has_no_seams():
    target, taps = np.random.default_rng(1).normal(size=(2, 40_000, 1))
    target[0] = 0
    reference = PreviewFilter(taps[:30, None], 0).reference_for(target)
    np.testing.assert_allclose(reference, lfilter(taps[:30, 0], 1, target, axis=0), atol=1e-10)


def test_a_live_stream_is_read_only_as_far_ahead_as_declared():
    read = []

    def source():
        for row in PATH:
            read.append(row)
            yield row[None]

    plan = PreviewFilter(np.ones((9, 2, 2)), 5).plan(source())
    targets = [next(plan)[0] for _ in range(30)]
    assert len(read) == 30
    np.testing.assert_array_equal(targets[-1][0], PATH[29 - 5])


def test_primitives_undo_strong_coupling_and_keep_a_set_point():
    bump = Bump(np.zeros(2), np.ones(2), 4.0)
    planner = fit_planner(pairs_of(bump), bump, PreviewFilter.inverse_of(None, 2))
    assert np.abs(coupled_loop(PATH) - PATH).max() > 0.2
    assert np.abs(coupled_loop(planner.reference_for(PATH)) - PATH)[:-9].max() < 2e-3
    np.testing.assert_allclose(planner.taps.sum(axis=0), np.eye(2), atol=1e-12)


def test_algorithm_2_joins_its_segments_on_a_strongly_coupled_loop():
    pairs = pairs_of(Bump(np.zeros(2), np.ones(2), 8.0, 12, 12))[:2]
    assert np.abs(coupled_loop(plan_as_published(pairs, PATH)) - PATH)[:-40].max() < 0.01


def test_the_aim_backs_off_from_a_limit_around_a_step_however_it_is_chunked():
    limits = Limits(*np.array([[-1.0], [1.0], [0.01], [1.0]]), corner_ticks=3)
    planner = PreviewFilter.inverse_of(None, 1).within(limits)
    steps = np.repeat([0.0, 1.0, 0.0], 100)[:, None]
    target, reference = map(np.vstack, zip(*planner.plan(steps[:, None]), strict=True))
    np.testing.assert_array_equal(target[planner.ahead :], steps)
    np.testing.assert_allclose(reference[planner.ahead :], planner.reference_for(steps))
    assert reference[planner.ahead :][[90, 110, 170, 199], 0] == pytest.approx(
        [0, 0.84, 0.99, 0.84]
    )


def test_a_limit_that_leaves_no_room_is_refused(looprig):
    rig = load_rig(write_preset("rc", Path("rig.toml"), {"sensor.0.limits": [-1, 1]}))
    Path("pid.onnx").write_bytes(build_pid(rig))
    refusal = looprig("plan", "path.csv", "--controller=pid.onnx", "--limit=y1=2:3", status=2)
    assert "no room" in refusal["error"]
