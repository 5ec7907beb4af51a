"""The [rotational] table."""

from typing import Annotated, Any

from msgspec import Meta, field

from looprig_protocol.rig.table import (
    ChannelName,
    Interval,
    Number,
    Positive,
    Table,
    check_interval,
)


class Coordinate(Table, frozen=True, kw_only=True):
    """One sensor's part of the grid. A sensor that is not tracked becomes a parasite coordinate."""

    sensor: ChannelName
    """The sensor's name."""
    position: Interval | None = None
    """Default: the sensor's travel."""
    speed: Interval | None = None
    """Default: the sensor's `max_rate` each way."""
    acceleration: Interval | None = None
    """For a tracked sensor. Default: what its actuator can give."""
    points: Annotated[int, Meta(ge=2)] = 11
    """How many the grid has along each of these."""
    periodic: bool | None = None
    """Whether `position` is one turn. Default: true for an encoder with no range or limits."""

    def __post_init__(self) -> None:
        for key in ("position", "speed", "acceleration"):
            check_interval(key, getattr(self, key))


class RotationalSettings(Table, frozen=True, kw_only=True):
    """Settings for `looprig build rotational`."""

    model: str | None = None
    """What fills the grid: `wheel`, `vanderpol`, or `file.py:name` for a function of yours."""
    parameters: dict[str, Any] = {}
    """Keyword arguments for the model."""
    inertia: list[Number] | None = None
    """In place of a model: each actuator's units for one unit of its axis's acceleration."""
    bandwidth: Positive | None = None
    """The rate in 1/s at which small errors decay. Default: from the resolution and the delay."""
    preview_s: Positive | None = None
    """How far it reads ahead to smooth the reference. Default: 0.7 / `bandwidth`."""
    coordinates: list[Coordinate] = field(name="coordinate", default_factory=list)

    def __post_init__(self) -> None:
        if self.model and self.inertia:
            raise ValueError("give only one of `model` and `inertia`")
        if self.inertia and not all(self.inertia):
            raise ValueError("an `inertia` cannot be 0")
        names = [coordinate.sensor for coordinate in self.coordinates]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} has two coordinates: remove one")
