"""The controller as the paper has it (figure 1), with its constants."""

from typing import Any

import numpy as np

from looprig_models.graph import Tick, build_controller
from looprig_models.log import Log
from looprig_models.rotational.grid import Grid
from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.nominal import nominal_model
from looprig_models.rotational.path import PathFit
from looprig_models.rotational.rotations import NORM, augment, part_way, rotate
from looprig_models.rotational.soft_model import SoftModel
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

BANDWIDTH = 0.7
"""Lambda of eq. 1."""
SMOOTHING_RATE = 10.0
"""Lambda of eq. 8."""
FILTER_RATE = 500.0
"""Lambda_n of eq. 13."""
DEFORMATION_SHARE = 0.02
"""Lambda_a."""
TEACHING_RATE = 20.0
"""At lambda_n the acceleration is mostly noise, and learning from it destroys a good table."""
OVERREACH = 10.0
"""The deformed value may leave the grid by this factor. The paper lets it wind up for ever."""
HORIZON_S = 0.1


def build_published(
    rig: Rig, *, log: Log | None = None, adaptive: bool = True, learning: bool = False
) -> bytes:
    """`adaptive` is the deformation, and `learning` is step-by-step learning of the grid."""
    if rig.rate_hz < 2 * FILTER_RATE:
        raise InputError(
            f"The paper's filter needs a `rate_hz` of at least {2 * FILTER_RATE:g}, and the rig "
            f"has {rig.rate_hz:g}. Raise it, or leave out --paper."
        )
    mechanism = Mechanism(rig)
    nominal = nominal_model(mechanism, log)
    axes, period_s = len(mechanism.controlled), rig.period_s
    inertia = nominal.central_inertia(mechanism)
    accelerations = mechanism.acceleration_axes(inertia)
    lowest, highest = OVERREACH * np.array(accelerations)[:, :2].T
    grid = Grid(mechanism.grid.axes + accelerations)
    grid.check_size(axes)
    table = nominal.effort(*np.hsplit(grid.nodes(), [-axes]))
    if max(np.abs(table).max(), np.abs(grid.low).max() + grid.span.max()) > NORM / 10:
        raise InputError(
            f"The paper's rotations need values well under {NORM:g}. Use larger units in the rig "
            "file, narrow the grid, or leave out --paper."
        )
    fit = PathFit(rig, HORIZON_S, lead=0)
    own = np.eye(len(mechanism.sensors))[mechanism.controlled]

    def law(tick: Tick) -> Any:
        summary = fit.taps @ tick.r
        path = tick.state("path", seed=fit.start(summary, 0))
        tick.store("path", fit.smooth(path, summary))
        measured = tick.y[mechanism.sensor_indices]
        first_speed = path[1] @ own
        filtered = filter_13(tick, "filtered", measured, first_speed, FILTER_RATE, period_s)
        position, speed, realised = (filtered[order] @ own.T for order in range(3))

        error = path[0] - position
        integral = tick.state("integral", seed=np.zeros(axes))
        tick.store("integral", integral + period_s * error)
        desired = path[2] + kinematic_block(integral, error, path[1] - speed, BANDWIDTH)

        deformed = desired
        if adaptive:
            before = tick.state("deformed", seed=np.linalg.inv(inertia) @ tick.applied)
            deformed = np.clip(deform(before, realised, desired), lowest, highest)
            tick.store("deformed", deformed)

        model = SoftModel(grid, tick.table("grid", table) if learning else tick.y.constant(table))
        effort = model(np.concatenate([filtered[:2].reshape(-1), deformed]))
        smoothed = tick.state("smoothed", seed=tick.applied)
        smoothed = smoothed + SMOOTHING_RATE * period_s * (effort - smoothed)
        tick.store("smoothed", smoothed)

        if learning:
            slow = filter_13(tick, "slow", measured, first_speed, TEACHING_RATE, period_s)
            applied = filter_13(tick, "slow_applied", tick.applied, 0.0, TEACHING_RATE, period_s)
            point = np.concatenate([slow[:2].reshape(-1), slow[2] @ own.T])
            row, taught = model.taught(point, applied[0])
            tick.store_rows("grid", row[None], taught[None])
        return smoothed

    origin = {"paper": True, "model": nominal.source, "adaptive": adaptive, "learning": learning}
    return build_controller(rig, law, kind="rotational", preview=fit.preview, origin=origin)


def kinematic_block(integral: Any, error: Any, speed_error: Any, bandwidth: float) -> Any:
    """What eq. 1d adds to the nominal acceleration."""
    return bandwidth**3 * integral + 3 * bandwidth**2 * error + 3 * bandwidth * speed_error


def deform(before: Any, realised: Any, desired: Any) -> Any:
    """Turns the last deformed value as the realised one must turn to near the desired one.

    The text turns the deformed value itself towards the desired one, which is only a low-pass.
    """
    start = augment(realised)
    end = part_way(start, augment(desired), DEFORMATION_SHARE)
    return NORM * rotate(augment(before), start, end)[:-1]


def filter_13(tick: Tick, name: str, value: Any, speed: Any, rate: float, period_s: float) -> Any:
    """One Euler step. The rows are the filtered value and its first two derivatives.

    It starts as if the value had long been moving at `speed`.
    """
    seed = np.array([[1], [0], [0]]) * value + np.array([[-3 / rate], [1], [0]]) * speed
    system = np.array([[0, 1, 0], [0, 0, 1], [-(rate**3), -3 * rate**2, -3 * rate]])
    drive = period_s * np.array([[0], [0], [rate**3]])
    filtered = (np.eye(3) + period_s * system) @ tick.state(name, seed) + drive * value
    tick.store(name, filtered)
    return filtered
