"""Chooses the fallback's loops and gains on a rough model, for robustness before speed."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from looprig_models.exploration.rough_model import RoughModel
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import usual_travel
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import Fallback, Rig

# In radians a tick. The grid starts far below any loop, so that it shows a slow instability.
FREQUENCIES = np.geomspace(1e-8, np.pi, 600)
DIFFERENCE = 1 - np.exp(-1j * FREQUENCIES)
PEAK_SENSITIVITY, PEAK_RESPONSE, PEAK_COUPLED_SENSITIVITY = 1.4, 1.3, 1.8
FASTEST_CROSSOVER = 0.3
# Gains here are in spans of the actuator for one span of the sensor.
LARGEST_KP = 6.0
TOLERATED_CHATTER = 0.02
DERIVATIVE_FILTER_SHARE = 0.2
WORTH_A_DERIVATIVE = 3.0


class Gains(NamedTuple):
    """Scaled by the spans, and in ticks."""

    kp: float
    ki: float
    kd: float


def tune_fallback(
    rig: Rig, model: RoughModel, noise: Floats, answered: np.ndarray, hold_ticks: int
) -> list[Fallback | None]:
    """`answered` says which sensors (rows) were seen to move with which actuators."""
    usable = [index for index in rig.tracked_indices if answered[index].any()]
    if deaf := [
        s.name for i, s in enumerate(rig.sensors) if s.tracked and not s.outside and i not in usable
    ]:
        raise LooprigError(
            f"{deaf[0]} answers no actuator. Check its wiring, or give it `tracked = false`."
        )
    usable = usable or np.flatnonzero(answered.any(axis=1)).tolist()
    actuator_spans = np.array([actuator.span for actuator in rig.actuators])
    reach = np.abs(model.step_responses(4 * hold_ticks)).max(axis=2) @ actuator_spans
    sensor_spans = np.minimum(np.diff(usual_travel(rig.sensors), axis=0)[0], reach)[usable]
    scale = actuator_spans / sensor_spans[:, None]
    # The daemon's copy of these loops has the rig's delay, and so is the harder case.
    delay = np.exp(-1j * FREQUENCIES * rig.delay_ticks)[:, None, None]
    plant = model.response(FREQUENCIES)[:, usable] * scale * delay

    designs = []
    for rows, columns in _pairings(plant, answered[usable]):
        paired = plant[:, rows][:, :, columns]
        alone = [
            _tune_alone(paired[:, loop, loop], noise[usable[row]] / sensor_spans[row])
            for loop, row in enumerate(rows)
        ]
        if all(alone) and (gains := _detune_together(paired, [g for g in alone if g])):
            designs.append((np.prod([abs(each.ki) for each in gains]), rows, columns, gains))
    if not designs:
        raise LooprigError(
            "No PID with safe margins suits what the rig did, so it needs fallback gains from "
            "you. Add `fallback` to its actuators in the rig file, with gains that hold it."
        )
    _, rows, columns, gains = max(designs, key=lambda design: design[0])
    loops: list[Fallback | None] = [None] * len(rig.actuators)
    for row, column, each in zip(rows, columns, gains, strict=True):
        loops[column] = _in_units(rig, rig.sensor_names[usable[row]], each, scale[row, column])
    return loops


def halved(loop: Fallback) -> Fallback:
    """The integral falls further, since a position oscillates if it outweighs the rest."""
    return replace(loop, kp=loop.kp / 2, ki=loop.ki / 4, kd=loop.kd / 2)


def _pairings(plant: np.ndarray, answered: np.ndarray) -> list[tuple[list[int], list[int]]]:
    """By Bristol's relative gains, for slow and for fast motion, which may disagree."""
    found = []
    for gains in plant[[0, *np.searchsorted(FREQUENCIES, [1e-2, 1e-1])]]:
        relative = (gains * np.linalg.pinv(gains).T).real
        rows, columns = linear_sum_assignment(np.where(answered, -relative, 1e9))
        if (pairing := (rows.tolist(), columns.tolist())) not in found:
            found.append(pairing)
    return found


def _tune_alone(plant: np.ndarray, noise: float) -> Gains | None:
    """The most integral action that keeps the margins. A derivative has to earn its place."""
    best = []
    for derivative_shares in ([0.0], [0.05, 0.12, 0.25]):
        kp, integral_ticks, share = (
            grid.ravel()
            for grid in np.meshgrid(
                np.geomspace(2e-3, LARGEST_KP, 36), np.geomspace(0.5, 1e5, 48), derivative_shares
            )
        )
        quiet = kp * np.where(share, 1 + 1 / DERIVATIVE_FILTER_SHARE, 1) * noise < TOLERATED_CHATTER
        kp, ki, kd = np.array([kp, kp / integral_ticks, kp * integral_ticks * share])[:, quiet]
        positive = plant * _controller(kp, ki, kd)
        found = [Gains(0.0, 0.0, 0.0)]
        for sign in (1, -1):
            loop = sign * positive
            distance = np.abs(1 + loop)
            robust = np.flatnonzero(
                (distance.min(axis=1) > 1 / PEAK_SENSITIVITY)
                & ((np.abs(loop) / distance).max(axis=1) < PEAK_RESPONSE)
                & (np.abs(loop[:, FREQUENCIES > FASTEST_CROSSOVER]).max(axis=1) < 1)
            )
            stable = robust[_is_stable((1 + loop[robust]) * DIFFERENCE)]
            found += [Gains(sign * kp[i], sign * ki[i], sign * kd[i]) for i in stable]
        best.append(max(found, key=lambda gains: abs(gains.ki)))
    plain, with_derivative = best
    chosen = (
        with_derivative if abs(with_derivative.ki) > WORTH_A_DERIVATIVE * abs(plain.ki) else plain
    )
    return chosen if chosen.ki else None


def _detune_together(plant: np.ndarray, alone: list[Gains]) -> list[Gains] | None:
    identity = np.eye(len(alone))
    for share in 0.85 ** np.arange(30):
        gains = [Gains(share * kp, share**1.5 * ki, share * kd) for kp, ki, kd in alone]
        difference = identity + plant * _controller(*np.transpose(gains)).T[:, None, :]
        distance = np.linalg.svd(difference, compute_uv=False).min()
        characteristic = np.linalg.det(difference * DIFFERENCE[:, None, None])
        if distance > 1 / PEAK_COUPLED_SENSITIVITY and _is_stable(characteristic):
            return gains
    return None


def _controller(kp: Floats, ki: Floats, kd: Floats) -> np.ndarray:
    """The frequency response, with a row for each set of gains."""
    kp, ki, kd = kp[:, None], ki[:, None], kd[:, None]
    derivative = kd * DIFFERENCE / (1 + DERIVATIVE_FILTER_SHARE * kd / kp * DIFFERENCE)
    return np.asarray(kp + ki * (1 - DIFFERENCE) / DIFFERENCE + derivative)


def _is_stable(characteristic: np.ndarray) -> np.ndarray:
    """Nyquist's test on a stable model, with the integrators' poles multiplied out."""
    phase = np.unwrap(np.angle(characteristic))
    return np.asarray((np.abs(phase[..., [0, -1]]) < np.pi / 2).all(axis=-1))


def _in_units(rig: Rig, sensor: str, gains: Gains, scale: float) -> Fallback:
    def rounded(value: float) -> float:
        return float(f"{value:.3g}")

    kp, ki, kd = np.multiply(gains, scale) * [1, rig.rate_hz, rig.period_s]
    return Fallback(
        sensor=sensor,
        kp=rounded(kp),
        ki=rounded(ki),
        kd=rounded(kd) or 0.0,
        derivative_filter_s=rounded(DERIVATIVE_FILTER_SHARE * kd / kp) or None,
    )
