"""What a demo declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from looprig.client.client import Client
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig


@dataclass(frozen=True, kw_only=True)
class Demo:
    """The baseline and the method each play the trajectory on a fresh rig with the same seed."""

    preset: str
    method: str
    """Its name in the report and the picture."""
    trajectory: Callable[[Rig], Floats]
    """A row for each tick and a column for each tracked sensor. A user's file replaces it."""
    prepare: Callable[[Client], object]
    """Makes the controller and loads it. The rig is safe before, and is armed after."""
    baseline: str = "PI"
    prepare_baseline: Callable[[Client], object] | None = None
    """By default the board's fallback follows the trajectory."""
    plant_parameters: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the preset's plant, which the controllers are not told."""
    events: Mapping[str, float] = field(default_factory=dict)
    """What happens at which second of the trajectory. The error is also given between them."""
