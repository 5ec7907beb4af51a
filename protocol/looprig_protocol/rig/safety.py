"""The [safety] table."""

from typing import Literal

from looprig_protocol.rig.table import Positive, PositiveOrInfinite, Table


class Safety(Table, frozen=True, kw_only=True):
    """What happens when something stops."""

    hold_s: Positive | None = None
    """How long the board holds the last command. Default: two ticks or 10 ms, if longer."""
    host_timeout_s: PositiveOrInfinite | None = None
    """Silence that faults an armed board; `inf` never does. Default: 5 s, or hold + 3 ticks."""
    on_end: Literal["hold", "safe"] = "hold"
    """After a trajectory has been played."""
    on_abort: Literal["hold", "safe"] | None = None
    """After one was cut short. Default: `safe` if every actuator is one-sided, as heaters are."""
    max_armed_s: Positive | None = None
    """The daemon stops the rig this long after `arm`."""
    arm_at_start: bool = False
    """Arm when the daemon starts, unless a fault or a user's stop is stored."""
