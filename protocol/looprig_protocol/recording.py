"""A tick's record: as a row of floats between processes, and as JSON in an MCAP file."""

from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import Mode

FORMAT = 1
SAMPLES_TOPIC = "samples"
EVENTS_TOPIC = "events"
RIG_ATTACHMENT = "rig.toml"
MODE_NAMES = [mode.name.lower() for mode in Mode]
TICK, MODE, FLAGS, STREAM_ROW = range(4)
NO_ROW = -1


class Flag(IntFlag):
    """What the daemon did at a tick."""

    STEPPED = 1
    """The controller computed `command`."""
    RESET = 2
    """It was reset first, from this tick's sensors and applied values."""
    ESTIMATED = 4
    """The sample was lost, and the sensors are interpolated."""
    UNSENT = 8
    """The command could no longer be on time."""


def controller_attachment(digest: str) -> str:
    return f"{digest}.onnx"


def checkpoint_attachment(number: int) -> str:
    return f"checkpoint-{number}.npz"


class RowLayout:
    """Four leading columns, then these groups. What does not apply at a tick is NaN.

    `applied` is the mean over the tick just ended. `target` is the trajectory, `reference` what
    the controller was given for it, and `ahead` the newest row of its window.
    """

    def __init__(self, rig: Rig) -> None:
        self.names = {
            "sensors": rig.sensor_names,
            "applied": rig.actuator_names,
            "command": rig.actuator_names,
            "excitation": rig.actuator_names,
            "target": rig.tracked_names,
            "reference": rig.tracked_names,
            "ahead": rig.tracked_names,
        }
        self.groups: dict[str, slice] = {}
        self.width = STREAM_ROW + 1
        for group, names in self.names.items():
            self.groups[group] = slice(self.width, self.width + len(names))
            self.width += len(names)

    def rows(self, content: bytes) -> NDArray[np.float64]:
        return np.frombuffer(content, "<f8").reshape(-1, self.width)

    def json_schema(self) -> dict[str, Any]:
        """Of a message on the samples topic. A group is left out where it does not apply."""
        properties: dict[str, Any] = {
            "t": {"type": "number"},
            "tick": {"type": "integer"},
            "mode": {"type": "integer"},
            "flags": {"type": "integer"},
            "row": {"type": "integer"},
        }
        for group, names in self.names.items():
            channels = {name: {"type": "number"} for name in names}
            properties[group] = {"type": "object", "properties": channels}
        return {"type": "object", "properties": properties}

    def as_columns(self, rows: NDArray[np.float64], period_s: float) -> dict[str, Any]:
        """The rows as telemetry carries them: the same keys, each with a list."""
        tick, mode, flags, row = rows[:, : STREAM_ROW + 1].T.astype(int).tolist()
        times = (rows[:, TICK] * period_s).tolist()
        return {"t": times, "tick": tick, "mode": mode, "flags": flags, "row": row} | {
            group: dict(zip(names, rows[:, self.groups[group]].T.tolist(), strict=True))
            for group, names in self.names.items()
        }

    def as_maps(self, rows: NDArray[np.float64], period_s: float) -> list[dict[str, Any]]:
        """The rows in the form that `json_schema` describes."""
        maps: list[dict[str, Any]] = [
            {"t": tick * period_s, "tick": tick, "mode": mode, "flags": flags, "row": row}
            for tick, mode, flags, row in rows[:, : STREAM_ROW + 1].astype(int).tolist()
        ]
        for group, names in self.names.items():
            values = rows[:, self.groups[group]]
            present = np.flatnonzero(~np.isnan(values).all(axis=1))
            for index, row in zip(present.tolist(), values[present].tolist(), strict=True):
                maps[index][group] = dict(zip(names, row, strict=True))
        return maps
