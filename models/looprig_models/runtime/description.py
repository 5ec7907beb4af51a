"""What a controller file says about itself, and the names of its graph's inputs and outputs."""

import hashlib
import math
from typing import Annotated, Any

import msgspec

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

FORMAT = 1
DESCRIPTION_KEY = "looprig"
LEARNED_KEY = "looprig.learned"
MAX_PREVIEW = 1000

# A state's input is its kind and name, such as "learned.inertia". Its new value comes out under
# NEXT; of a table, only the rows listed under ROWS.
STATE, LEARNED, TABLE = "state.", "learned.", "table."
NEXT, ROWS = "next.", "rows."
# A graph gives the command as its output "u", or else prepares the next one in these states.
OFFSET, GAIN = "command.offset", "command.gain"


def digest_of(content: bytes) -> str:
    """The name under which a controller and all that belongs to it are stored."""
    return hashlib.sha256(content).hexdigest()[:16]


class TransferFunction(msgspec.Struct, frozen=True):
    """Coefficients of rising powers of 1/z. Dead time is leading zeros in the numerator."""

    numerator: list[float]
    denominator: list[float]

    @property
    def lag_ticks(self) -> float:
        """How far the output trails a ramp."""
        return _centroid(self.numerator) - _centroid(self.denominator)


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """The rig that a controller was made for, and where it came from."""

    format: int = FORMAT
    kind: str
    rate_hz: float
    delay_ticks: Annotated[int, msgspec.Meta(ge=0, le=1000)]
    sensors: list[str]
    tracked: list[str]
    actuators: list[str]
    bounds: list[tuple[float, float]]
    preview: Annotated[int, msgspec.Meta(ge=0, le=MAX_PREVIEW)] = 0
    reference_model: list[TransferFunction] | None = None
    origin: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if len(self.bounds) != len(self.actuators) or not set(self.tracked) <= set(self.sensors):
            raise ValueError("its channels contradict each other")
        model = self.reference_model
        if model is not None and (
            len(model) != len(self.tracked)
            or not all(sum(each.numerator) and sum(each.denominator) for each in model)
        ):
            raise ValueError("its reference model needs a steady gain for each tracked sensor")

    @classmethod
    def from_metadata(cls, metadata: dict[str, str]) -> "Description":
        if DESCRIPTION_KEY not in metadata:
            raise InputError(
                "This ONNX file is not a looprig controller. Wrap it with `looprig import`."
            )
        try:
            fields = msgspec.json.decode(metadata[DESCRIPTION_KEY], type=dict[str, Any])
            if fields.get("format") != FORMAT:
                raise InputError("This controller is from a newer release. Upgrade looprig.")
            return msgspec.convert(fields, cls)
        except msgspec.DecodeError as error:
            raise InputError(f"The controller's description is damaged: {error}.") from None

    def check_fits(self, rig: Rig) -> None:
        same_rate = math.isclose(self.rate_hz, rig.rate_hz)
        pairs = {
            "rate_hz": (rig.rate_hz if same_rate else self.rate_hz, rig.rate_hz),
            "delay_ticks": (self.delay_ticks, rig.delay_ticks),
            "sensors": (self.sensors, rig.sensor_names),
            "tracked sensors": (self.tracked, rig.tracked_names),
            "actuators": (self.actuators, rig.actuator_names),
        }
        mismatches = [
            f"{key} {its} where the rig has {ours}"
            for key, (its, ours) in pairs.items()
            if its != ours
        ]
        if mismatches:
            raise InputError(
                f"The controller is for {'; '.join(mismatches)}. Make it again for this rig."
            )


def _centroid(coefficients: list[float]) -> float:
    return sum(power * value for power, value in enumerate(coefficients)) / sum(coefficients)
