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
DRY_SHARE = 0.005
STIFFNESSES = (0.03, 0.3, 3.0)
"""What a difference between neighbouring nodes may cost, against the mean misfit."""
LEAST_EXPLAINED, NEARLY = 0.8, 0.01
MOST_VALUES = 16
"""The fit's matrices take about this many values for each node and axis of the grid."""


def fit_log(mechanism: Mechanism, log: Log) -> Callable[[Floats, Floats], Floats]:
    """Noise in a differentiated position makes the inertia look small, and too much blur hides
    it. So the blur is the least at which the actuators explain the accelerations nearly best.
    """
    grid, axes = mechanism.grid, len(mechanism.controlled)
    grid.check_size(MOST_VALUES * len(grid.axes))
    candidates = [_samples(mechanism, log, blur) for blur in BLURS]
    candidates = [each for each in candidates if len(each[0]) >= FEWEST_SAMPLES]
    if not candidates:
        raise InputError(f"{log.source} is too short to fit. Record a few seconds of motion.")
    explained = np.array([_explained(mechanism, *each) for each in candidates])
    states, accelerations, efforts = candidates[np.argmax(explained >= explained.max() - NEARLY)]
    if explained.max() < LEAST_EXPLAINED:
        raise InputError(
            f"{log.source} does not show how the actuators accelerate the axes. Record brisker "
            "motion with more than one frequency in it, or give `rotational.inertia`."
        )

    linear = np.hstack([states - states.mean(axis=0), accelerations])
    linear[:, : len(grid.axes)] *= [not axis.periodic for axis in grid.axes]
    design = sparse.hstack(
        [_interpolation(grid, states), linear, _directions(mechanism, states)], format="csr"
    )
    cut = 2 * len(states) // 3

    def held_out_misfit(stiffness: float) -> float:
        solution = _solve(grid, design[:cut], efforts[:cut], stiffness)
        return float(
            np.linalg.norm((design[cut:] @ solution - efforts[cut:]) / efforts.std(axis=0))
        )

    solution = _solve(grid, design, efforts, min(STIFFNESSES, key=held_out_misfit))
    bias, slopes, inertia, _ = np.split(solution, np.cumsum([grid.size, len(grid.axes), axes]))
    bias = bias + (grid.nodes() - states.mean(axis=0)) @ slopes
    return lambda at, acceleration: _interpolation(grid, at) @ bias + acceleration @ inertia


def _directions(mechanism: Mechanism, states: Floats) -> Floats:
    """Dry friction's step is too sharp for a grid. It is fitted so that it spoils nothing."""
    speeds = np.hsplit(states, 2)[1][:, mechanism.controlled]
    return np.asarray(np.tanh(speeds / (DRY_SHARE * mechanism.top_speed)))


def _solve(grid: Grid, design: sparse.csr_array, efforts: Floats, stiffness: float) -> Floats:
    roughness = sparse.vstack(list(_differences(grid)), format="csr")
    roughness.resize(roughness.shape[0], design.shape[1])
    weight = stiffness * np.sqrt(len(efforts) / grid.size)
    whole = sparse.vstack([design, weight * roughness], format="csr")
    norms = np.sqrt(whole.power(2).sum(axis=0))
    norms[norms == 0] = 1
    scaled = whole @ sparse.diags_array(1 / norms)
    wanted = np.pad(efforts, ((0, roughness.shape[0]), (0, 0)))
    return np.column_stack([lsmr(scaled, each, maxiter=500)[0] / norms for each in wanted.T])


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


def _explained(
    mechanism: Mechanism, states: Floats, accelerations: Floats, efforts: Floats
) -> float:
    """The least correlation of acceleration and effort, beyond what the state explains."""
    grid = mechanism.grid
    shares = grid.share(states)
    turns = 2 * np.pi * shares[:, [axis.periodic for axis in grid.axes]]
    terms = np.column_stack([np.ones(len(states)), shares])
    products = (terms[:, :, None] * terms[:, None]).reshape(len(states), -1)
    others = np.hstack([products, np.sin(turns), np.cos(turns), _directions(mechanism, states)])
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
