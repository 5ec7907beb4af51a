"""Fits the nominal model to a log: one inertia matrix, and a smooth bias over the grid."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import lsmr

from looprig_models.log import Log
from looprig_models.rotational.grid import Grid
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

BLURS = (2, 4, 8, 16, 32, 64)
"""Widths of the low-pass to try, in rows."""
EDGE = 4
"""The widths that are lost at each end of a stretch."""
GAP = 5.0
"""A pause of this many usual intervals ends a stretch."""
FEWEST_SAMPLES, MOST_SAMPLES = 50, 5000
STIFFNESS = 0.03
"""What a difference between neighbouring nodes costs, against the mean misfit."""
LEAST_EXPLAINED = 0.8
MOST_VALUES = 16
"""The fit's matrices take about this many values for each node and axis of the grid."""


def fit_log(mechanism: Mechanism, log: Log) -> Callable[[Floats, Floats], Floats]:
    """Noise in a differentiated position makes the inertia look small, and too much blur hides
    it. So the blur is the one at which the actuators explain the accelerations best.
    """
    grid = mechanism.grid
    grid.check_size(MOST_VALUES * len(grid.axes))
    candidates = [_samples(mechanism, log, blur) for blur in BLURS]
    candidates = [each for each in candidates if len(each[0]) >= FEWEST_SAMPLES]
    if not candidates:
        raise InputError(f"{log.source} is too short to fit. Record a few seconds of motion.")
    states, accelerations, efforts = max(candidates, key=lambda each: _explained(*each))
    if not _explained(states, accelerations, efforts) >= LEAST_EXPLAINED:
        raise InputError(
            f"{log.source} does not show how the actuators accelerate the axes. Record brisker "
            "motion with more than one frequency in it, or give `rotational.inertia`."
        )

    size = accelerations.std(axis=0)
    misfit = sparse.hstack([_interpolation(grid, states), accelerations / size])
    roughness = sparse.vstack(list(_differences(grid)))
    roughness.resize(roughness.shape[0], misfit.shape[1])
    design = sparse.vstack(
        [misfit / np.sqrt(len(states)), STIFFNESS * roughness / np.sqrt(grid.size)], format="csr"
    )
    norms = np.sqrt(design.power(2).sum(axis=0))
    wanted = np.pad(efforts / np.sqrt(len(states)), ((0, roughness.shape[0]), (0, 0)))
    scaled = design @ sparse.diags_array(1 / norms)
    solution = np.column_stack([lsmr(scaled, each, maxiter=1000)[0] / norms for each in wanted.T])
    bias, inertia = solution[: grid.size], solution[grid.size :] / size[:, None]
    return lambda at, acceleration: _interpolation(grid, at) @ bias + acceleration @ inertia


def _samples(mechanism: Mechanism, log: Log, blur: int) -> list[Floats]:
    """States, accelerations and efforts, all through the same low-pass."""
    interval_s = float(np.median(np.diff(log.time_s))) if len(log.time_s) > 1 else 1.0
    gaps = np.flatnonzero(np.diff(log.time_s) > GAP * interval_s) + 1
    coordinates, axes = len(mechanism.sensors), len(mechanism.controlled)
    found = [np.empty((0, 2 * coordinates + 2 * axes))]
    for rows in np.split(np.arange(len(log.time_s)), gaps):
        if len(rows) > 2 * EDGE * blur + 2:
            times = log.time_s[rows]
            even = np.arange(times[0], times[-1], interval_s)
            position = _blurred(even, times, log.y[rows][:, mechanism.sensor_indices], blur)
            # An actuator's value holds until the next row, so it is centred half a row later.
            effort = _blurred(even, times + interval_s / 2, log.u[rows], blur)
            speed = np.gradient(position, interval_s, axis=0)
            acceleration = np.gradient(speed[:, mechanism.controlled], interval_s, axis=0)
            columns = np.hstack([position, speed, acceleration, effort])
            found.append(columns[EDGE * blur : -EDGE * blur : blur])
    samples = np.vstack(found)
    samples = samples[np.isfinite(samples).all(axis=1)]
    return np.hsplit(samples[:: 1 + len(samples) // MOST_SAMPLES], [2 * coordinates, -axes])


def _blurred(even: Floats, times: Floats, values: Floats, blur: int) -> Floats:
    resampled = np.column_stack([np.interp(even, times, column) for column in values.T])
    return np.asarray(ndimage.gaussian_filter1d(resampled, blur, axis=0, truncate=EDGE))


def _explained(states: Floats, accelerations: Floats, efforts: Floats) -> float:
    """The least correlation of acceleration and effort, beyond what the state explains."""
    speeds = np.hsplit(states, 2)[1]
    others = np.column_stack([np.ones(len(states)), states, np.sign(speeds)])
    bases = []
    for values in (accelerations, efforts):
        rest = values - others @ np.linalg.lstsq(others, values)[0]
        basis, sizes, _ = np.linalg.svd(rest, full_matrices=False)
        if sizes.min() <= 1e-3 * np.linalg.norm(values, axis=0).min():
            return 0.0
        bases.append(basis)
    return float(np.linalg.svd(bases[0].T @ bases[1], compute_uv=False).min())


def _interpolation(grid: Grid, states: Floats) -> sparse.csr_array:
    nodes, weights = grid.corners(grid.share(states)[:, None])
    starts = np.arange(len(states) + 1) * nodes.shape[1]
    return sparse.csr_array((weights.ravel(), nodes.ravel(), starts), (len(states), grid.size))


def _differences(grid: Grid) -> Iterator[sparse.csr_array]:
    for along in range(len(grid.shape)):
        factors = [sparse.eye_array(points) for points in grid.shape]
        factors[along] = sparse.csr_array(np.diff(np.eye(grid.shape[along]), axis=0))
        yield functools.reduce(sparse.kron, factors)
