"""A rig as a second-order mechanism: its coordinates, their grid, and their ranges."""

from functools import cached_property

import numpy as np

from looprig_models.rotational.grid import Axis, Grid
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import actuator_bounds
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig
from looprig_protocol.rig.rotational import Coordinate, RotationalSettings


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
            low, high = each.position or sensor.travel
            positions.append(Axis(low, high, each.points, periodic))
            low, high = each.speed or (-fastest, fastest)
            speeds.append(Axis(low, high, each.points))
        return Grid(positions + speeds)

    def acceleration_axes(self, inertia: Floats) -> list[Axis]:
        coordinates = [self._coordinates[index] for index in self.controlled]
        axes = []
        for each, reach in zip(coordinates, self.reach(inertia), strict=True):
            low, high = each.acceleration or (-reach, reach)
            axes.append(Axis(low, high, each.points))
        return axes

    def reach(self, inertia: Floats) -> Floats:
        """The acceleration that half of its actuator's span gives each axis."""
        low, high = actuator_bounds(self.rig)
        return np.asarray((high - low) / 2 / np.abs(np.diag(inertia)))

    @property
    def top_speed(self) -> Floats:
        speeds = self.grid.axes[len(self.sensors) :]
        return np.array([max(-speeds[index].low, speeds[index].high) for index in self.controlled])

    @property
    def turn(self) -> Floats:
        """The travel over which each axis's forces repeat: a shaft's turn, or else the grid."""
        turns = []
        for index in self.controlled:
            encoder, span = self.sensors[index].encoder, self.grid.span[index]
            periodic = self.grid.axes[index].periodic
            turns.append(span if periodic or not encoder else abs(encoder.units_per_turn))
        return np.array(turns)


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
