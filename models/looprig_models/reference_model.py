"""The response that a learned controller gives the rig (the paper's ORM), and its inverse."""

import math

import numpy as np

from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig


def from_rig(rig: Rig) -> list[TransferFunction] | None:
    """m[k+1] = a m[k] + (1 - a) r[k - delay_ticks] for each tracked sensor."""
    if rig.reference_model is None:
        return None
    poles = [math.exp(-rig.period_s / each) for each in rig.reference_model.time_constant_s]
    dead_time = [0.0] * (rig.delay_ticks + 1)
    return [TransferFunction([*dead_time, 1 - pole], [1.0, -pole]) for pole in poles]


def respond(model: list[TransferFunction], reference: Floats, start: Floats) -> Floats:
    """The model's output for `reference`, from rest at `start`."""
    from scipy.signal import lfilter  # Takes a second to import, and streaming does without.

    moves = (reference - start).T
    outputs = [
        lfilter(each.numerator, each.denominator, move)
        for each, move in zip(model, moves, strict=True)
    ]
    return np.asarray(np.column_stack(outputs) + start)


def inverse_taps(channel: TransferFunction) -> tuple[Floats, int]:
    """Taps and look-ahead such that reference[k] = sum(taps[i] * target[k + ahead - i]).

    Exact for a model without zeros. Zeros are not inverted, which could diverge or ring; their
    phase is cancelled instead (Tomizuka's zero phase error tracking).
    """
    zeros = np.trim_zeros(np.array(channel.numerator), "b")
    dead_time = np.flatnonzero(zeros)[0]
    taps = np.convolve(channel.denominator, zeros[dead_time:][::-1]) / zeros.sum() ** 2
    return taps, len(zeros) - 1
