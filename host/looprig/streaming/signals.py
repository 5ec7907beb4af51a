"""Built-in test signals."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from looprig.cli.options import positive
from looprig.streaming.options import Shaping, by_channel, check_names, per_channel
from looprig.streaming.resampling import CHUNK_TICKS, ON_TICK
from looprig.streaming.trajectory import LARGEST_VALUE, LONGEST_S, Trajectory
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.minimum_jerk import minimum_jerk
from looprig_protocol.rig import Rig

STEP_AT_SHARE = 0.1
# The register of x^15 + x^14 + 1, at a start without long runs.
PRBS_START = [1, 0, 0, 1, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1]
PERIODS = {"step": 0, "sine": 1, "chirp": 2, "prbs": 1}
PERIOD_USAGE = ["takes no --period", "needs --period SECONDS", "needs --period FIRST LAST"]

Wave = Callable[[Floats], Floats]
"""From a column of times to values between -1 and 1."""


def add_signal_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a built-in signal, in place of a file").add_argument
    add("--signal", choices=list(PERIODS))
    add(
        "--amplitude",
        type=per_channel,
        action="append",
        metavar="[NAME=]X",
        help="about the present set-point, or about --offset; a sensor with none holds",
    )
    add(
        "--period",
        type=positive,
        nargs="+",
        metavar="SECONDS",
        help="a sine's period, a chirp's first and last, or the shortest pulse of a PRBS",
    )
    add("--for", dest="seconds", type=positive, metavar="SECONDS", help="how long it lasts")


def open_signal(rig: Rig, arguments: Namespace, held: Mapping[str, float]) -> Trajectory:
    kind, periods, seconds = arguments.signal, arguments.period or [], arguments.seconds
    shaping = Shaping.of(arguments)
    if shaping._replace(offset=(), hold=()) != Shaping() or arguments.map:
        raise InputError("A signal is shaped by --amplitude, --offset, --period and --for alone.")
    if not (arguments.amplitude and seconds and seconds <= LONGEST_S):
        raise InputError(f"--signal {kind} needs --amplitude X and --for SECONDS, up to a year.")
    if len(periods) != PERIODS[kind]:
        raise InputError(f"--signal {kind} {PERIOD_USAGE[PERIODS[kind]]}.")
    if min(periods, default=math.inf) < (shortest := rig.period_s * (1 if kind == "prbs" else 4)):
        raise InputError(f"At {rig.rate_hz:g} Hz, --period must be at least {shortest:g}.")
    check_names(shaping.hold, rig.tracked_names, "--hold")
    names = [name for name in rig.tracked_names if name not in shaping.hold]
    amplitudes = by_channel(arguments.amplitude, names, "--amplitude")
    centres = {**held, **by_channel(shaping.offset, list(amplitudes), "--offset")}
    sensors = [sensor for sensor in rig.tracked if sensor.name in amplitudes]
    size = np.array([amplitudes[sensor.name] for sensor in sensors])
    centre = np.array([centres.get(sensor.name, sum(sensor.travel) / 2) for sensor in sensors])
    ends = np.sort([centre if kind == "step" else centre - size, centre + size], axis=0)
    for sensor, lowest, highest in zip(sensors, *ends, strict=True):
        low, high = np.clip(sensor.bounds, -LARGEST_VALUE, LARGEST_VALUE)
        if lowest < low or highest > high:
            raise InputError(
                f"{sensor.name} would go from {lowest:g} to {highest:g}, and its limits are "
                f"{low:g} to {high:g}. Lower --amplitude, or move the centre with --offset."
            )
    wave, ticks = _wave(kind, periods, seconds, len(sensors)), rig.ticks(seconds) + 1

    def chunks() -> Iterator[Floats]:
        for first in range(0, ticks, CHUNK_TICKS):
            time_s = np.arange(first, min(first + CHUNK_TICKS, ticks))[:, None] / rig.rate_hz
            yield centre + size * wave(time_s)

    return Trajectory(f"the {kind}", [sensor.name for sensor in sensors], chunks(), seconds)


def _wave(kind: str, periods: list[float], seconds: float, channels: int) -> Wave:
    if kind == "step":
        return lambda t: (t >= STEP_AT_SHARE * seconds).astype(float)
    if kind == "prbs":
        # Distant parts of one sequence are uncorrelated, so each channel starts at its own.
        bits = _prbs()
        starts = np.arange(channels) * (len(bits) // channels)
        return lambda t: bits[(starts + (t / periods[0] + ON_TICK).astype(int)) % len(bits)]
    # The frequency grows exponentially, which gives each octave the same time.
    growth = math.log(periods[0] / periods[-1]) / seconds

    def swing(t: Floats) -> Floats:
        turns = (np.expm1(growth * t) / growth if growth else t) / periods[0]
        fade_in, fade_out = 2 * t / periods[0], 2 * (seconds - t) / periods[-1]
        fade = minimum_jerk(fade_in.clip(0, 1)) * minimum_jerk(fade_out.clip(0, 1))
        return fade * np.sin(2 * np.pi * turns)

    return swing


def _prbs() -> Floats:
    from scipy.signal import max_len_seq

    bits, _ = max_len_seq(len(PRBS_START), PRBS_START, taps=[1])
    return np.where(bits, 1.0, -1.0)
