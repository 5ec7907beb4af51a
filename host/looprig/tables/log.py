"""A table as a log of a rig's sensors and actuators."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from looprig.cli.report import say
from looprig.tables.grid import Column
from looprig.tables.matching import match_channels, no_column
from looprig.tables.options import TableOptions
from looprig.tables.table import Table, open_table
from looprig.tables.units import conversion
from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Actuator, Rig, Sensor

MAX_LOG_VALUES = 10**8
# A log this much slower than its rig more likely counts its time in milliseconds.
SUSPICIOUS_STEP_TICKS = 200


def read_log(path: Path, rig: Rig, arguments: Namespace | None = None) -> Log:
    """`arguments` has the options of `add_table_options`. Time counts from the first row."""
    table = open_table(Path(path), TableOptions.of(arguments))
    channels: list[Sensor | Actuator] = [*rig.sensors, *rig.actuators]
    names = [channel.name for channel in channels]
    found = channel_columns(table, names)
    for name in names:
        if name not in found:
            raise no_column(name, table.columns, table.source)
    times, blocks, count = [], [], 0
    for series in table.series([found[name] for name in names]):
        times.append(series.time_s)
        blocks.append(series.values)
        if (count := count + series.values.size) > MAX_LOG_VALUES:
            raise InputError(f"{table.source} has over 100 million values, the most. Split it.")
    time_s, values = np.concatenate(times), np.concatenate(blocks)
    _check_pace(table, time_s, rig)
    for at, channel in enumerate(channels):
        gain, offset = unit_conversion(found[channel.name], channel)
        if (gain, offset) != (1, 0):
            values[:, at] = gain * values[:, at] + offset
    return Log(time_s, values[:, : len(rig.sensors)], values[:, len(rig.sensors) :], table.source)


def channel_columns(table: Table, names: list[str]) -> dict[str, Column]:
    found = match_channels(names, table.all_columns, table.options.map, table.source)
    for name, column in found.items():
        if table.clock and column.position == table.clock.column.position:
            raise InputError(
                f"In {table.source}, {column} would be both the time and {name!r}. Columns count "
                "from 1; name the right ones with --time COLUMN and --map NAME=COLUMN."
            )
    return found


def unit_conversion(column: Column, channel: Sensor | Actuator) -> tuple[float, float]:
    """The gain and offset from the column's unit to the channel's, announced if there is one."""
    found = conversion(column.unit, channel.unit)
    if found is None and column.unit.strip("-") and channel.unit:
        say(f"Taking {column} as it stands, though the unit of {channel.name} is {channel.unit}.")
    elif found and found != (1, 0):
        say(f"Converting {column} from {column.unit} to {channel.unit}.")
    return found or (1, 0)


def _check_pace(table: Table, time_s: Floats, rig: Rig) -> None:
    if table.clock and table.clock.unit_is_assumed and len(time_s) > 1:
        step_s = float(np.median(np.diff(time_s[:1000])))
        if step_s > SUSPICIOUS_STEP_TICKS * rig.period_s:
            raise InputError(
                f"The rows of {table.source} are {step_s:g} apart, and the rig's ticks "
                f"{rig.period_s:g} s. Give the file's unit, as in --time-unit ms or --time-unit s."
            )
