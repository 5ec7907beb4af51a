"""The [reference_model] table."""

from typing import Annotated

from msgspec import Meta

from looprig_protocol.rig.table import NotNegative, Positive, Table

Lags = Annotated[list[Positive], Meta(min_length=1, max_length=4)]
FORMS = ("time_constant_s", "natural_frequency_rad_s", "system")


class ReferenceModelSettings(Table, frozen=True, kw_only=True):
    """The response that a learned controller gives each tracked sensor."""

    time_constant_s: list[Positive | Lags] | None = None
    """One for each tracked sensor. An inner list is lags in series: `[[50, 50], 20]`."""
    natural_frequency_rad_s: list[Positive] | None = None
    """Or a second-order response, one for each tracked sensor."""
    damping: list[Positive] | None = None
    """The damping ratios that go with it. Default: 1."""
    system: str | None = None
    """Or `file.py:name` of a python-control system, or of a list of one for each sensor."""
    dead_time_s: list[NotNegative] | None = None
    """The rig's own dead time, beyond `delay_ticks`. Default: none."""
    inverse_response_s: list[NotNegative] | None = None
    """T of a zero 1 - T s, for a rig that first moves the wrong way. It needs two lags."""

    def __post_init__(self) -> None:
        if sum(getattr(self, form) is not None for form in FORMS) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{form}`' for form in FORMS)}")
        if self.damping and not self.natural_frequency_rad_s:
            raise ValueError("`damping` goes with `natural_frequency_rad_s`")
        zeros = zip(self.inverse_response_s or [], self.lags_s, strict=False)
        if any(zero and len(lags) < 2 for zero, lags in zeros):
            raise ValueError("`inverse_response_s` needs two lags, as in [[50, 50]]")
        if self.inverse_response_s and self.system:
            raise ValueError("put the zero of `inverse_response_s` into the `system` itself")

    def check(self, tracked: int) -> None:
        for key in self.__struct_fields__:
            if isinstance(values := getattr(self, key), list) and len(values) != tracked:
                raise ValueError(
                    f"`reference_model.{key}` has {len(values)} values for "
                    f"{tracked} tracked sensors: give one for each"
                )

    @property
    def lags_s(self) -> list[list[float]]:
        return [each if isinstance(each, list) else [each] for each in self.time_constant_s or []]

    @property
    def time_scale_s(self) -> float:
        """About the slowest channel's mean delay. A `system`'s is not known here."""
        lags = [sum(lags) for lags in self.lags_s]
        lags += [2 / frequency for frequency in self.natural_frequency_rad_s or []]
        return max(lags, default=0.0) + max(self.dead_time_s or [0.0])
