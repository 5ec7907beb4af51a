"""Runs a python-control system as a controller, with a smooth take-over and no wind-up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from looprig_models.graph import Parts, Tick, build_controller, fuse
from looprig_models.importing.observation import Observation
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import actuator_bounds
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

# A mode this slow counts as an integrator. The floor is what rounding does to a double pole.
SLOWEST_MODE_S = 1000.0
POLE_ROUNDING = 1e-6
# A period typed as 0.0333 is meant for 30 Hz.
PERIOD_TOLERANCE = 2e-3


class Matrices(NamedTuple):
    """x[k+1] = a x[k] + b v[k], and u[k] = c x[k] + d v[k]."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats


def import_system(rig: Rig, system: Any, *, observe: Sequence[str] | str | None = None) -> bytes:
    """The controller file. Unless `observe` says otherwise, its inputs are the errors.

    On taking over, its integrators start where the command equals what is applied, and its other
    modes at rest. Integrators do not push an actuator further into its limit.
    """
    terms = observe or [f"error({name!r})" for name in rig.tracked_names]
    observation = Observation(rig, terms)
    a, b, c, d = _at_rate(system, rig)
    if d.shape != (len(rig.actuators), observation.size):
        raise InputError(
            f"The system has {d.shape[1]} inputs and {d.shape[0]} outputs, but there are "
            f"{observation.size} terms to observe and {len(rig.actuators)} actuators. Give it an "
            "output for each actuator, and name its inputs with --observe."
        )
    slow, integrators = _integrators(a, max(rig.period_s / SLOWEST_MODE_S, POLE_ROUNDING))
    identity = np.eye(len(a))
    resting = np.linalg.solve(identity - a + slow, (identity - slow) @ b)
    # It moves the integrators so that the outputs change by a given amount.
    shift = integrators @ np.linalg.pinv(c @ integrators, rtol=1e-9)
    low, high = actuator_bounds(rig)

    def seed(seen: Any, rest: Any, applied: Any) -> Parts:
        state = resting @ rest
        return {"state": state + shift @ (applied - d @ seen - c @ state)}

    def step(state: Any, seen: Any) -> Parts:
        following = a @ state + b @ seen
        increment = c @ slow @ (following - state)
        return {"wanted": c @ state + d @ seen, "following": following, "increment": increment}

    def law(tick: Tick) -> Any:
        seen = observation.at(tick)
        if not len(a):
            return d @ seen
        rest = observation.at_rest(tick) if observe else np.zeros(observation.size)
        state = tick.state("x", fuse(seed, seen=seen, rest=rest, applied=tick.applied)["state"])
        wanted, following, increment = fuse(step, state=state, seen=seen).values()
        if shift.any():
            winds_up = (wanted - np.clip(wanted, low, high)) * increment > 0
            following = following - shift @ np.where(winds_up, increment, 0.0)
        tick.store("x", following)
        return wanted

    origin = {"observe": observation.terms, "states": len(a)}
    return build_controller(rig, law, kind="linear", preview=observation.preview, origin=origin)


def _at_rate(system: Any, rig: Rig) -> Matrices:
    """A continuous system is discretised by Tustin's rule, which keeps its phase best."""
    import control
    from scipy.signal import cont2discrete

    if not isinstance(system, control.StateSpace | control.TransferFunction):
        raise InputError(
            f"A {type(system).__name__} cannot be imported. Make it with control.ss or control.tf."
        )
    matrices = _state_space(system)
    if not all(np.isfinite(matrix).all() for matrix in matrices):
        raise InputError("The system holds NaN or infinity. Check its design.")
    if not len(matrices.a) or system.dt is True:
        return matrices
    if system.dt is None:
        raise InputError("The system has no time base. Give it dt=0, or its sampling period.")
    if system.dt == 0:
        return Matrices(*cont2discrete(tuple(matrices), rig.period_s, "bilinear")[:4])
    if abs(system.dt * rig.rate_hz - 1) > PERIOD_TOLERANCE:
        raise InputError(
            f"The system is sampled every {system.dt:g} s, and the rig every {rig.period_s:g} s. "
            "Sample it at the rig's rate, or import the continuous one."
        )
    return matrices


def _state_space(system: Any) -> Matrices:
    """Entry by entry, since python-control needs Slycot for a matrix of transfer functions."""
    import control
    from scipy.linalg import block_diag

    if isinstance(system, control.StateSpace):
        return Matrices(system.A, system.B, system.C, system.D)
    rows, columns = np.indices((system.noutputs, system.ninputs)).reshape(2, -1).tolist()
    try:
        parts = [control.ss(system[row, column]) for row, column in zip(rows, columns, strict=True)]
    except ValueError:
        raise InputError(
            "The transfer function has more zeros than poles. Filter its derivative, as in "
            "kd * s / (0.01 * s + 1)."
        ) from None
    a, b, c, d = (block_diag(*(getattr(part, name) for part in parts)) for name in "ABCD")
    fan_out, add_up = np.eye(system.ninputs)[columns], np.eye(system.noutputs)[:, rows]
    return Matrices(a, b @ fan_out, add_up @ c, add_up @ d @ fan_out)


def _integrators(a: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """The projector onto the modes at z = 1, and the directions among them that stay put."""
    from scipy.linalg import schur, solve_sylvester

    if not len(a):
        return a, a
    form, basis, count = schur(a, sort=lambda real, imag: np.hypot(real - 1, imag) < tolerance)
    slow, coupled, others = form[:count, :count], form[:count, count:], form[count:, count:]
    coupling = solve_sylvester(slow, -others, coupled) if coupled.size else coupled
    projector = basis[:, :count] @ np.hstack([np.eye(count), coupling]) @ basis.T
    _, drifts, directions = np.linalg.svd(slow - np.eye(count))
    return projector, basis[:, :count] @ directions[drifts < tolerance].T
