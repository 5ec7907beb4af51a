"""What a rig did, as the learning code takes it."""

from typing import NamedTuple

from looprig_models.runtime.arrays import Floats


class Log(NamedTuple):
    """Columns are in the rig file's order. The times rise, but may be uneven and have gaps."""

    time_s: Floats
    y: Floats
    """The sensors."""
    u: Floats
    """The actuators, each in force from its row's time until the next row's."""
    source: str = "the log"
