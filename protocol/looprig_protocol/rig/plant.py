"""The [plant] table."""

from typing import Annotated, Any

from msgspec import Meta

from looprig_protocol.rig.table import NotNegative, Table


class PlantSettings(Table, frozen=True, kw_only=True):
    """What `looprig sim` wires to the simulated board."""

    model: str
    """A built-in plant's name, or `file.py:name` for a class or python-control system."""
    parameters: dict[str, Any] = {}
    """Keyword arguments for the plant."""
    noise: list[NotNegative] | None = None
    """Each sensor's standard deviation. Default: none."""
    adc_bits: Annotated[int, Meta(ge=1, le=16)] = 16
    """The native board's converter."""
