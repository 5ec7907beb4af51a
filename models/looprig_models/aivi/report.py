"""What training found, for a person or as JSON."""

from typing import Any

import msgspec
import numpy as np


class Prediction(msgspec.Struct, frozen=True):
    """A controller's rehearsal on the fitted model."""

    error: dict[str, float]
    """For each tracked sensor, the mean square of y - y_ORM, in its own units."""
    loaded_error: dict[str, float]
    activity: dict[str, float]
    """For each actuator, the RMS change a tick as a share of its span."""


class TrainingReport(msgspec.Struct, frozen=True, kw_only=True):
    method: str
    duration_s: float
    covered: dict[str, tuple[float, float]]
    """Each channel's lowest and highest value in the data."""
    steps: dict[str, tuple[float, float]]
    """The range of the references on which the predictions rest."""
    orders: dict[str, int]
    """How many past ticks each sensor's equation uses."""
    dead_time_s: dict[str, dict[str, float]]
    """To each sensor, from each actuator."""
    curved: list[str]
    """The actuators whose effect is not proportional to their value."""
    proposed_reference_model: dict[str, Any] | None
    """The [reference_model] table that was used, if the rig file has none."""
    predicted: Prediction
    pid: Prediction | None
    """None if no PID was stable."""
    gain_margin: float | None
    """The factor by which every actuator's effect may grow or shrink at once."""
    validated: bool
    held_out_ratio: float | None
    """How much larger the error is when one half of the data designs and the other judges."""
    warnings: list[str]

    def data(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def text(self) -> str:
        lines = [
            f"Learned from {self.duration_s:.5g} s of data, which cover {_ranges(self.covered)}."
        ]
        lines += [f"Model: {'; '.join(self._model_facts())}."]
        if self.proposed_reference_model:
            lines += ["The rig file has no reference model, so this one was used:"]
            lines += ["", "    [reference_model]"]
            lines += [
                f"    {key} = {value}" for key, value in self.proposed_reference_model.items()
            ]
        lines += ["", f"Predicted for steps within {_ranges(self.steps)}:", "", *self._table(), ""]
        if self.pid is None:
            lines += ["No PID was stable on the model."]
        if self.validated:
            lines += [
                "Validated: designed on either half of the data and judged on the other, its mean "
                f"square error is at most {self.held_out_ratio:.2g} times the prediction."
            ]
        else:
            lines += ["Not validated: the predictions may be far off, so watch its first run."]
        if self.gain_margin:
            lines += [
                f"It stays stable if the rig's gain is off by a factor of {self.gain_margin:.2g}."
            ]
        return "\n".join(lines + self.warnings)

    def _model_facts(self) -> list[str]:
        facts = []
        for sensor, order in self.orders.items():
            waits = [
                f", {s:.3g} s behind {name}" for name, s in self.dead_time_s[sensor].items() if s
            ]
            facts.append(f"{sensor} of order {order}{''.join(waits)}")
        return facts + [f"an input curve for {name}" for name in self.curved]

    def _table(self) -> list[str]:
        columns = {"learned": self.predicted} | ({"tuned PID": self.pid} if self.pid else {})
        rows = [["", *columns]]
        for label, field in (("RMS error of {}", "error"), ("  {} under load", "loaded_error")):
            rows += [
                [
                    label.format(name),
                    *(f"{np.sqrt(getattr(each, field)[name]):.3g}" for each in columns.values()),
                ]
                for name in self.predicted.error
            ]
        rows += [
            [
                f"activity of {name}",
                *(f"{100 * each.activity[name]:.2g} %" for each in columns.values()),
            ]
            for name in self.predicted.activity
        ]
        width = max(len(row[0]) for row in rows)
        return [
            f"    {row[0]:{width}}" + "".join(f"{cell:>12}" for cell in row[1:]) for row in rows
        ]


def _ranges(ranges: dict[str, tuple[float, float]]) -> str:
    return ", ".join(f"{name} {low:.3g} to {high:.3g}" for name, (low, high) in ranges.items())
