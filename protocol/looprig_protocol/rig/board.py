"""The [board] table."""

from typing import Annotated, Literal

from msgspec import Meta

from looprig_protocol.rig.table import Pin, Table

USUAL_BAUD = 1_000_000


class Board(Table, frozen=True, kw_only=True):
    """The microcontroller and its port."""

    model: Literal["native", "uno", "nano", "mega", "leonardo", "pico", "esp32", "teensy40"]
    """`native` is the simulated board alone."""
    port: Annotated[str, Meta(min_length=1)]
    """The serial device, best by its /dev/serial/by-id name. Relative to the rig file."""
    baud: Annotated[int, Meta(gt=0)] = USUAL_BAUD
    """The serial rate. It is built into the firmware, so run `looprig flash` after a change."""
    adc_reference: Literal["supply", "external", "internal"] = "supply"
    """The converter's full scale. It must be `external` if anything is wired to AREF."""
    emergency_stop_pin: Pin | None = None
    """A closed contact holds it at ground. Opening it, or a broken wire, latches a fault."""
