"""Thermistor curves as the straight segments that a board can follow."""

from collections.abc import Sequence
from typing import NamedTuple

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Sensor
from looprig_protocol.rig.thermistor import COLDEST_CELSIUS, Thermistor
from looprig_protocol.serial.scaling import ANALOG_COUNTS, Scale, sample_scale

FINEST_ERROR_C = 0.02
COARSEST_ERROR_C = 1.0
CANDIDATE_POINTS = 512
# A broken or shorted thermistor reads within two steps of a 10-bit converter's ends.
RAIL_READINGS = 128
Point = tuple[int, int]
"""A converter's reading, and the sensor's counts there."""


class Divider(NamedTuple):
    """Between degrees Celsius and the converter's reading, before the board's curve."""

    thermistor: Thermistor

    def to_units(self, counts: float) -> float:
        return self.thermistor.celsius_at(min(max(counts, 1), ANALOG_COUNTS - 1) / ANALOG_COUNTS)

    def to_counts(self, units: float) -> int:
        return round(self.thermistor.share_at(max(units, COLDEST_CELSIUS)) * ANALOG_COUNTS)


def converter_scale(sensor: Sensor) -> Scale | Divider:
    """For what the board reads at its pins."""
    return Divider(sensor.thermistor) if sensor.thermistor else sample_scale(sensor)


def trusted_counts(sensor: Sensor) -> tuple[int, int]:
    """Beyond these a thermistor is off its curve, or its wiring has failed."""
    assert sensor.range
    rails = map(converter_scale(sensor).to_units, (RAIL_READINGS, ANALOG_COUNTS - RAIL_READINGS))
    coldest, hottest = (
        sample_scale(sensor).to_counts(min(celsius, sensor.range[1])) for celsius in sorted(rails)
    )
    return max(coldest, 1), min(hottest, ANALOG_COUNTS - 2)


class CurveTable:
    """The points of all curves, as fine as `capacity` allows. Like sensors share theirs."""

    def __init__(self, sensors: Sequence[Sensor], capacity: int) -> None:
        distinct = {_key(sensor): sensor for sensor in sensors if sensor.thermistor}
        self.points: list[Point] = []
        self._places: dict[str, tuple[int, int]] = {}
        for key, sensor in distinct.items():
            curve = _fit(sensor, capacity // len(distinct))
            self._places[key] = len(self.points), len(curve)
            self.points += curve

    def place_of(self, sensor: Sensor) -> tuple[int, int]:
        """The first point of its curve, and how many it has."""
        return self._places.get(_key(sensor), (0, 0))


def _key(sensor: Sensor) -> str:
    return repr((sensor.thermistor, sensor.range))


def _fit(sensor: Sensor, most_points: int) -> list[Point]:
    scale, divider = sample_scale(sensor), converter_scale(sensor)
    spaced = (i * (ANALOG_COUNTS - 1) // CANDIDATE_POINTS for i in range(CANDIDATE_POINTS + 1))
    readings = {min(divider.to_counts(scale.to_units(c)), ANALOG_COUNTS - 1): c for c in spaced}
    candidates = sorted(readings.items())
    error_c = FINEST_ERROR_C
    while error_c <= COARSEST_ERROR_C and len(candidates) > 1:
        if len(curve := _thin_out(candidates, error_c / scale.gain)) <= most_points:
            return curve
        error_c *= 1.15
    raise InputError(
        f"The board has room for {most_points} points of the curve of {sensor.name!r}, too few to "
        f"stay within {COARSEST_ERROR_C:g} C. Narrow its `range`, or choose `series_ohms` near "
        "the thermistor's resistance in the middle of it."
    )


def _thin_out(candidates: list[Point], tolerance: float) -> list[Point]:
    """Lengthens each segment until its middle strays from the curve."""
    kept = [0]
    for end in range(2, len(candidates)):
        (x0, y0), (x1, y1) = candidates[kept[-1]], candidates[end]
        x, y = candidates[(kept[-1] + end) // 2]
        if abs(y0 + (y1 - y0) * (x - x0) / (x1 - x0) - y) > tolerance:
            kept.append(end - 1)
    return [candidates[index] for index in (*kept, -1)]
