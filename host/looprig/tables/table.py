"""A table of numbers, and finding a rig's channels in it."""

from collections.abc import Mapping
from dataclasses import dataclass

from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError, suggest


@dataclass(frozen=True)
class Table:
    source: str
    names: list[str]
    values: Floats
    time_s: Floats | None

    def column(self, channel: str, mapping: Mapping[str, str]) -> Floats:
        wanted = mapping.get(channel, channel)
        if wanted not in self.names:
            raise InputError(
                f"{self.source} has no column {wanted!r}. Use --map {channel}=COLUMN; "
                f"{suggest(wanted, self.names)}"
            )
        return self.values[:, self.names.index(wanted)]
