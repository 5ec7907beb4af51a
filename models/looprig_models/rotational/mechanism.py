"""A rig as a second-order mechanism: its coordinates, their grid, and the scales of its axes."""

from functools import cached_property

import numpy as np

from looprig_models.rotational.grid import Axis, Grid
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig, Sensor
from looprig_protocol.rig.rotational import Coordinate, RotationalSettings

# The bandwidth that keeps the actuator's noise near 0.1 % of its reach, and the most that the
# firm feedback can have over the delay.
BANDWIDTH_FOR_NOISE = 0.016
BANDWIDTH_FOR_DELAY = 0.1
ANALOG_STEPS = 1024


class Mechanism:
    """Each tracked sensor is an axis, driven by the actuator in the same place.

    A state is the positions of all coordinates, in the rig file's order, and then their speeds.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.settings = rig.rotational or RotationalSettings()
        listed = {coordinate.sensor: coordinate for coordinate in self.settings.coordinates}
        _check(rig, listed)
        self.sensors = [each for each in rig.sensors if each.tracked or each.name in listed]
        self.sensor_indices = [rig.sensors.index(sensor) for sensor in self.sensors]
        self.controlled = [index for index, sensor in enumerate(self.sensors) if sensor.tracked]
        """Which of the coordinates are axes."""
        self._coordinates = [
            listed.get(sensor.name, Coordinate(sensor=sensor.name)) for sensor in self.sensors
        ]

    @cached_property
    def grid(self) -> Grid:
        """Over the state."""
        positions, speeds = [], []
        for sensor, each in zip(self.sensors, self._coordinates, strict=True):
            free = not (sensor.range or sensor.limits or each.position)
            periodic = free if each.periodic is None else each.periodic
            fastest = self.rig.max_rate(sensor)
            positions.append(Axis(*(each.position or sensor.travel), each.points, periodic))
            speeds.append(Axis(*(each.speed or (-fastest, fastest)), each.points))
        return Grid(positions + speeds)

    def acceleration_axes(self, inertia: Floats) -> list[Axis]:
        coordinates = [self._coordinates[index] for index in self.controlled]
        return [
            Axis(*(each.acceleration or (-reach, reach)), each.points)
            for each, reach in zip(coordinates, self.reach(inertia), strict=True)
        ]

    def reach(self, inertia: Floats) -> Floats:
        """The acceleration that half of its actuator's span gives each axis."""
        low, high = np.transpose([actuator.bounds for actuator in self.rig.actuators])
        return np.asarray((high - low) / 2 / np.abs(np.diag(inertia)))

    @property
    def top_speed(self) -> Floats:
        speeds = self.grid.axes[len(self.sensors) :]
        return np.array([max(-speeds[index].low, speeds[index].high) for index in self.controlled])

    @property
    def turn(self) -> Floats:
        """The travel over which each axis's forces repeat; twice its span if nothing says."""
        turns = []
        for index in self.controlled:
            encoder, span = self.sensors[index].encoder, self.grid.span[index]
            otherwise = min(abs(encoder.units_per_turn), 2 * span) if encoder else 2 * span
            turns.append(span if self.grid.axes[index].periodic else otherwise)
        return np.array(turns)

    @property
    def resolution(self) -> Floats:
        """The standard deviation that rounding to counts adds to each axis."""
        return np.array([_count(sensor) for sensor in self.rig.tracked]) / np.sqrt(12)

    def bandwidth(self, inertia: Floats) -> float:
        """Lambda of eq. 1, in 1/s."""
        period_s = self.rig.period_s
        most = BANDWIDTH_FOR_DELAY / ((self.rig.delay_ticks + 2) * period_s)
        if (given := self.settings.bandwidth) is None:
            clearness = self.reach(inertia) / (self.resolution * np.sqrt(period_s))
            return float(min(most, BANDWIDTH_FOR_NOISE * clearness.min() ** 0.4))
        if given > 1.5 * most:
            raise InputError(
                f"`rotational.bandwidth` of {given:g} would be unstable at this rate and delay. "
                f"Lower it to {most:.2g}, or remove it."
            )
        return given


def _count(sensor: Sensor) -> float:
    return abs(sensor.encoder.units_per_count) if sensor.encoder else sensor.span / ANALOG_STEPS


def _check(rig: Rig, listed: dict[str, Coordinate]) -> None:
    if len(rig.tracked) != len(rig.actuators):
        raise InputError(
            f"The rotational controller needs one actuator for each tracked sensor, and the rig "
            f"has {len(rig.actuators)} for {len(rig.tracked)}. Change `tracked` on a sensor."
        )
    for name in listed.keys() - rig.sensor_names:
        raise InputError(
            f"[[rotational.coordinate]] names {name!r}, which is no sensor: "
            f"{suggest(name, rig.sensor_names)}"
        )
    for sensor in rig.sensors:
        if (sensor.tracked or sensor.name in listed) and sensor.encoder and not sensor.is_position:
            raise InputError(
                f"The rotational controller needs positions, and {sensor.name!r} measures speed. "
                'Give its encoder measures = "position", or use `looprig train aivi`.'
            )
