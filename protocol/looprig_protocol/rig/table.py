"""What all tables of the rig file share. A key's docstring is its entry in the docs."""

import sys
from typing import Annotated

from msgspec import Meta, Struct

# The bounds also keep out NaN and infinity, which TOML can spell.
Number = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]
NotNegative = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
PositiveOrInfinite = Annotated[float, Meta(gt=0)]
Interval = tuple[Number, Number]
ChannelName = Annotated[str, Meta(min_length=1, max_length=64)]
Pin = int | str


class Table(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True, dict=True):
    """A check in `__post_init__` raises ValueError; the reader adds the file and the table."""


def check_channel_name(name: str) -> None:
    if "=" in name or not name.isprintable() or name != name.strip():
        raise ValueError(f"the name {name!r} may not hold `=`, control characters or outer spaces")


def check_interval(key: str, interval: Interval | None) -> None:
    if interval is not None and interval[0] >= interval[1]:
        raise ValueError(f"`{key}` is {list(interval)}: write it as [lowest, highest]")
