"""The [remote] table."""

from typing import Annotated

from msgspec import Meta

from looprig_protocol.rig.table import Table


class Remote(Table, frozen=True, kw_only=True):
    """Access over TCP, always encrypted and only for listed keys."""

    address: str
    """The address to listen on."""
    port: Annotated[int, Meta(ge=1, le=65534)] = 7450
    """Commands use this port, and telemetry the next."""
