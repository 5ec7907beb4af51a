"""A run as named columns: as a log that can be trained on, or just as it was recorded."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from looprig.client.samples import Samples
from looprig_models.runtime.arrays import Floats
from looprig_protocol.recording import RowLayout
from looprig_protocol.rig import Actuator, Sensor

TIME = "time_s"


class Columns(NamedTuple):
    names: list[str]
    values: Floats
    ticks: NDArray[np.int64]
    units: dict[str, str]


def log_columns(samples: Samples) -> Columns:
    """The ticks of `Samples.log_rows`, with each actuator as in force from its row on."""
    rig, kept = samples.rig, samples.log_rows()
    rows = samples[kept]
    channels: list[Sensor | Actuator] = [*rig.sensors, *rig.actuators]
    names = [TIME, *(channel.name for channel in channels)]
    parts = [samples.t[kept], rows.sensors, samples.applied[kept + 1]]
    for group in ("target", "reference", "command"):
        if not np.isnan(rows.group(group)).all():
            names += [f"{group}.{name}" for name in RowLayout(rig).names[group]]
            parts.append(rows.group(group))
    units = {channel.name: channel.unit for channel in channels}
    return Columns(names, np.column_stack(parts), rows.tick, units)


def raw_columns(samples: Samples) -> Columns:
    groups = RowLayout(samples.rig).names.items()
    names = [TIME, "tick", "mode", "flags", "row"]
    names += [f"{group}.{name}" for group, channels in groups for name in channels]
    return Columns(names, np.column_stack([samples.t, samples.rows]), samples.tick, {})
