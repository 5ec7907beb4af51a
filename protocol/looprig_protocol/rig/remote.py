"""The [remote] table."""

import ipaddress
from typing import Annotated

from msgspec import Meta

from looprig_protocol.address import DEFAULT_PORT
from looprig_protocol.rig.table import Table


class Remote(Table, frozen=True, kw_only=True):
    """Access over TCP, always encrypted and only for the keys that `looprig keys` allows."""

    address: str
    """The IP address to listen on; `0.0.0.0` is every IPv4 address of the machine."""
    port: Annotated[int, Meta(ge=1, le=65534)] = DEFAULT_PORT
    """Commands use this port, and telemetry the next."""

    def __post_init__(self) -> None:
        try:
            ipaddress.ip_address(self.address)
        except ValueError:
            raise ValueError(
                f"{self.address!r} is not an IP address. Give one of this machine's, or "
                '"0.0.0.0" for all; the port has its own key'
            ) from None
