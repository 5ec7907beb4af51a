"""The primitives of one controller, as they are stored."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from looprig_models.planning.limits import Limits
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError

FORMAT = 1
Rows = list[list[float]]
# Primitives are kept for use only if they beat the plain inverse by more than chance would.
WORTHWHILE_SHARE = 0.9


class Pair(msgspec.Struct, frozen=True):
    """A reference and the output measured for it (the paper's P and Y), both from rest."""

    reference: Rows
    output: Rows


class Score(msgspec.Struct, frozen=True):
    """The errors of one planner on the check trajectory, for each tracked sensor."""

    mse: list[float]
    largest_error: list[float]

    @classmethod
    def of(cls, error: Floats) -> "Score":
        return cls((error**2).mean(axis=0).tolist(), np.abs(error).max(axis=0).tolist())

    def relative_to(self, other: "Score") -> float:
        """The ratio of the errors, as a geometric mean so that units do not matter."""
        tiny = np.finfo(float).tiny
        logs = np.log(np.add(self.mse, tiny)) - np.log(np.add(other.mse, tiny))
        return float(np.exp(logs.mean()))


class Library(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    paper: bool
    reference_model: list[TransferFunction] | None
    rest: list[float]
    amplitude: list[float]
    width_ticks: float
    pairs: list[Pair]
    """The published method keeps the last pair of each primitive, and ours every trial."""
    learning_curves: Rows
    """Each primitive's mean square error by iteration, over the square of its amplitude."""
    diverged: bool
    taps: list[Rows]
    ahead: int
    plain: Score
    with_primitives: Score

    @classmethod
    def decode(cls, content: bytes, origin: object) -> "Library":
        try:
            if msgspec.json.decode(content, type=dict).get("format") != FORMAT:
                raise InputError(f"{origin} is from another release. Upgrade looprig.")
            return msgspec.json.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(
                f"{origin} is damaged: {error}. Learn again with `looprig primitives --force`."
            ) from None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def arrays(self) -> list[tuple[Floats, Floats]]:
        return [(np.array(pair.reference), np.array(pair.output)) for pair in self.pairs]

    @property
    def worthwhile(self) -> bool:
        return self.with_primitives.relative_to(self.plain) < WORTHWHILE_SHARE

    @property
    def margin(self) -> Floats:
        """How far inside a limit to aim, so that the error measured on the rig stays inside."""
        score = self.with_primitives if self.worthwhile else self.plain
        return np.asarray(np.maximum(score.largest_error, 4 * np.sqrt(score.mse)))

    def planner(self, limits: Sequence[tuple[float, float] | None] = ()) -> PreviewFilter:
        """Whichever did better on the rig. `limits` has an entry for each tracked sensor."""
        if self.worthwhile:
            best = PreviewFilter(np.array(self.taps), self.ahead)
        else:
            best = PreviewFilter.inverse_of(self.reference_model, len(self.rest))
        if not any(limits):
            return best
        low, high = np.transpose([each or (-np.inf, np.inf) for each in limits])
        corner_ticks = math.ceil(self.width_ticks / 2)
        return best.within(Limits(low, high, self.margin, np.array(self.amplitude), corner_ticks))
