"""The [reference_model] table."""

from looprig_protocol.rig.table import Positive, Table


class ReferenceModelSettings(Table, frozen=True, kw_only=True):
    """The response that a learned controller gives each tracked sensor."""

    time_constant_s: list[Positive]
    """One for each tracked sensor."""

    def check(self, tracked: int) -> None:
        if len(self.time_constant_s) != tracked:
            raise ValueError(
                f"`reference_model.time_constant_s` has {len(self.time_constant_s)} values for "
                f"{tracked} tracked sensors: give one for each"
            )

    @property
    def time_scale_s(self) -> float:
        """The slowest channel's mean delay."""
        return max(self.time_constant_s)
