"""The [rotational] table."""

from looprig_protocol.rig.table import Table


class RotationalSettings(Table, frozen=True, kw_only=True):
    """Settings for `looprig build rotational`."""
