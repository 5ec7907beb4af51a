"""Proposes a reference model: the briskest response that the actuators can deliver."""

import numpy as np
from scipy.linalg import eigvals

from looprig_models.aivi.task import covered, demand
from looprig_models.identification import Model
from looprig_models.reference_model import from_settings
from looprig_protocol.rig import Rig
from looprig_protocol.rig.reference_model import ReferenceModelSettings

SHORTEST_LAG = 10.0
SWING = 0.25
"""The share of its span that an actuator may need for sines across the covered range."""


def propose(rig: Rig, model: Model) -> ReferenceModelSettings:
    """One lag if that is about as brisk as two, with the rig's dead time and inverse response."""
    tracked = len(rig.tracked)
    waits = dead_times(model, tracked)
    zero = _inverse_response(model, tracked)
    shortest = max(SHORTEST_LAG, (max(waits) + rig.delay_ticks) / 2, 2 * zero)
    amplitude = covered(rig, model)[1]

    def seconds(ticks: float) -> float:
        return float(f"{ticks * rig.period_s:.2g}")

    def settings(lag: float, count: int) -> ReferenceModelSettings:
        lags = [seconds(lag / count)] * count
        return ReferenceModelSettings(
            time_constant_s=[lags if count > 1 else lags[0]] * tracked,
            dead_time_s=[round(each * rig.period_s, 6) for each in waits] if any(waits) else None,
            inverse_response_s=[seconds(zero)] * tracked if zero else None,
        )

    def swing(lag: float, count: int) -> float:
        frequencies = np.geomspace(0.3 / lag, min(10 / lag, 1.0), 12)
        target = from_settings(settings(lag, count), rig)
        return float(demand(model, target, amplitude, frequencies).max())

    lags = np.geomspace(shortest, max(model.data.ticks / 10, 2 * shortest), 30)
    # Where even standing still at the ends of the range takes that much, allow a little more.
    allowed = max(SWING, 1.2 * swing(lags[-1], 2))
    two = next(lag for lag in lags if swing(lag, 2) <= allowed)
    for lag in () if zero else lags[lags <= 1.3 * two]:
        if swing(lag, 1) <= allowed:
            return settings(lag, 1)
    return settings(two, 2)


def dead_times(model: Model, tracked: int) -> list[int]:
    """Each sensor's shortest, among the actuators that matter to it."""
    gains = abs(model.system.response(np.array([30 / model.data.ticks]))[0, :, : model.b.shape[1]])
    return [
        int(np.min(structure.dead_times, where=gain >= 0.3 * gain.max(), initial=10**6))
        for structure, gain in zip(model.structures[:tracked], gains, strict=False)
    ]


def _inverse_response(model: Model, tracked: int) -> float:
    """In ticks, the time constant of the slowest zero outside the unit circle, or 0."""
    size, actuators = model.b.shape
    if actuators != tracked:
        return 0.0
    pencil = np.block([[model.a, model.b], [model.c[:tracked], np.zeros((tracked, tracked))]])
    zeros = eigvals(pencil, np.diag([1.0] * size + [0.0] * tracked))
    zeros = zeros[np.isfinite(zeros)]
    # A drift shows as a zero at 1, and sampling leaves some far out that are no inverse response.
    rates = np.log(zeros[abs(zeros) > 1 + 5 / model.data.ticks])
    return float(np.sum((1 / rates[abs(rates) < 0.7]).real))
