"""The [adaptive] table."""

from looprig_protocol.rig.table import Table


class AdaptiveSettings(Table, frozen=True, kw_only=True):
    """Settings for `looprig build adaptive`."""
