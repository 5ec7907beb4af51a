"""The [recording] table."""

from looprig_protocol.rig.table import NotNegative, Positive, Table


class Recording(Table, frozen=True, kw_only=True):
    """How runs are stored."""

    rotate_mb: Positive = 100.0
    """A new file starts at this size, and at least every hour of writing."""
    min_free_mb: NotNegative = 500.0
    """With less free space than this, recording stops and `status` says so."""
    keep_mb: Positive | None = None
    """Delete the oldest recordings beyond this total. Default: delete nothing."""
