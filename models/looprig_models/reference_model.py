"""The response that a learned controller gives the rig (the paper's ORM), and its inverse."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.user_code import is_control_system, load_user_object
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig
from looprig_protocol.rig.reference_model import ReferenceModelSettings


def from_rig(rig: Rig) -> list[TransferFunction] | None:
    """One for each tracked sensor, sampled with a zero-order hold and delayed by `delay_ticks`.

    A first-order one is m[k+1] = a m[k] + (1 - a) r[k - delay_ticks].
    """
    return from_settings(rig.reference_model, rig) if rig.reference_model else None


def from_settings(settings: ReferenceModelSettings, rig: Rig) -> list[TransferFunction]:
    zeros = [0.0] * len(rig.tracked)
    if settings.system:
        channels = _from_control_system(settings.system, rig)
    else:
        channels = [
            _sample([-inverse_s, 1.0], denominator, rig.period_s)
            for denominator, inverse_s in zip(
                _denominators(settings), settings.inverse_response_s or zeros, strict=True
            )
        ]
    waits = [rig.delay_ticks + round(each * rig.rate_hz) for each in settings.dead_time_s or zeros]
    return [
        TransferFunction([0.0] * ticks + channel.numerator, channel.denominator)
        for channel, ticks in zip(channels, waits, strict=True)
    ]


def _denominators(settings: ReferenceModelSettings) -> list[ArrayLike]:
    """In falling powers of s."""
    if frequencies := settings.natural_frequency_rad_s:
        pairs = zip(frequencies, settings.damping or [1.0] * len(frequencies), strict=True)
        return [[frequency**-2, 2 * damping / frequency, 1.0] for frequency, damping in pairs]
    return [np.poly(-1 / np.array(lags)) * math.prod(lags) for lags in settings.lags_s]


def _sample(numerator: ArrayLike, denominator: ArrayLike, period_s: float) -> TransferFunction:
    top, bottom = (np.trim_zeros(np.array(each, float), "f") for each in (numerator, denominator))
    if (len(top), len(bottom)) == (1, 2):
        pole = math.exp(-period_s * bottom[1] / bottom[0])
        return TransferFunction([0.0, float(top[0] / bottom[1]) * (1 - pole)], [1.0, -pole])
    from scipy.signal import cont2discrete  # Takes a second to import.

    # With time in ticks, the coefficients are of one size whatever the rate.
    top, bottom = (each / period_s ** np.arange(len(each))[::-1] for each in (top, bottom))
    top = top[np.argmax(abs(top) > 1e-12 * abs(top).max()) :]  # Rounding, from a state space.
    (top,), bottom, _ = cont2discrete((top, bottom), 1.0)
    # Rounding in several slow lags would leave the steady gain off 1.
    return TransferFunction((top * bottom.sum() / top.sum()).tolist(), bottom.tolist())


def _from_control_system(location: str, rig: Rig) -> list[TransferFunction]:
    """One system for all tracked sensors, a list of one for each, or a diagonal matrix."""
    found, count = load_user_object(location), len(rig.tracked)
    systems = list(found) if isinstance(found, list | tuple) else [found]
    if not all(is_control_system(each) and hasattr(each, "poles") for each in systems):
        raise InputError(f"{location} must be a linear python-control system, or a list of them.")
    import control

    systems = [control.tf(each) for each in systems]
    if len(systems) == 1 and systems[0].shape == (count, count):
        matrix = systems[0]
        if any(matrix.num[i][j].any() for i, j in np.ndindex(count, count) if i != j):
            raise InputError(f"{location} couples its channels. Give each its own response.")
        systems = [matrix[index, index] for index in range(count)]
    if len(systems) not in (1, count) or not all(each.issiso() for each in systems):
        raise InputError(f"{location} needs one channel, or one for each of {count} sensors.")
    return [_from_siso(each, location, rig) for each in systems] * (count // len(systems))


def _from_siso(system: Any, location: str, rig: Rig) -> TransferFunction:
    top, bottom = system.num[0][0], system.den[0][0]
    if len(top) >= len(bottom):
        raise InputError(f"{location} answers at once, which no rig can. Give it more poles.")
    poles = np.roots(bottom)  # python-control's own way warns of rounding in the numerator.
    if not system.isdtime(strict=True):
        stable = (poles.real < 0).all()
    elif system.dt is True or math.isclose(system.dt, rig.period_s):
        stable = (abs(poles) < 1).all()
    else:
        raise InputError(f"{location} steps each {system.dt} s. Make that {rig.period_s:g} s.")
    if not stable:
        raise InputError(f"{location} is not stable, so it cannot be a reference model.")
    if not math.isclose(gain := float(system.dcgain()), 1.0, rel_tol=2e-3):
        raise InputError(f"{location} has a steady gain of {gain:.4g}. Scale it to 1.")
    if not system.isdtime(strict=True):
        return _sample(top / gain, bottom, rig.period_s)
    top = np.pad(top / gain, (len(bottom) - len(top), 0))
    return TransferFunction((top / bottom[0]).tolist(), (bottom / bottom[0]).tolist())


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
