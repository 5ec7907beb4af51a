"""Where a daemon listens on the network."""

import re
from typing import NamedTuple

from looprig_protocol.errors import InputError

DEFAULT_PORT = 7450


class Address(NamedTuple):
    host: str
    port: int = DEFAULT_PORT

    @classmethod
    def parse(cls, text: str) -> "Address":
        found = re.fullmatch(
            r"(?:tcp://)?(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?", text.strip().lower()
        )
        if not found or not 0 < (port := int(found[3] or DEFAULT_PORT)) < 65535:
            raise InputError(
                f"{text!r} is not an address. Write HOST or HOST:PORT, as in pi.local:7450, and "
                "an IPv6 address in [ ]."
            )
        return cls(found[1] or found[2], port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    @property
    def of_telemetry(self) -> "Address":
        return Address(self.host, self.port + 1)
