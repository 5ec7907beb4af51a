"""The [adaptive] table."""

from typing import Annotated, Literal

from msgspec import Meta

from looprig_protocol.rig.table import ChannelName, NotNegative, Positive, Table

Feedback = Literal["resolved", "p", "pd", "pid"]
Dynamics = Literal["neurons", "none", "gravity", "diagonal", "outer"]
Jacobian = Literal["random", "known", "lengths", "decoded"]
LONGEST_CAMERA_DELAY_S = 0.25


class AdaptiveSettings(Table, frozen=True, kw_only=True):
    """Settings for `looprig build adaptive`. The defaults need no model of the arm."""

    joints: list[ChannelName] | None = None
    """The sensor of each actuator's joint. Default: the one that its fallback holds."""
    feedback: Feedback | None = None
    """The feedback law. Default: `resolved`, which learns the inertia and inverts the Jacobian."""
    dynamics: Dynamics | None = None
    """What offsets gravity and other loads. Default: `neurons`."""
    jacobian: Jacobian | None = None
    """How the hand follows the joints. Default: `random`. Tracked joints need none."""
    kv: list[Positive] | None = None
    """Each joint's damping. Default: from its fallback's `kd`."""
    kp: Positive | None = None
    """Stiffness of `p`, `pd` and `pid`. Default: 25 a radian, or 300 for a hand in ±1 m."""
    ki: NotNegative | None = None
    """Integral gain of `pid`. Default: 1.4 times `kp`."""
    target_filter_s: NotNegative = 0.1
    """The low-pass on the target of `p`, `pd` and `pid`."""
    approach_rate: Annotated[float, Meta(gt=0, le=100)] = 8.0
    """The rate, in 1/s, at which `resolved` closes an error. Lower it for a gentler arm."""
    learning_rate: Annotated[float, Meta(ge=0, le=100)] = 2.0
    """The rate, in 1/s, at which the dynamics are learned."""
    neurons: Annotated[int, Meta(ge=50, le=100_000)] = 200
    """How many neurons learn the dynamics."""
    features: Annotated[int, Meta(ge=4, le=512)] | None = None
    """Random functions in the `random` Jacobian. Default: 32 for two joints, more for more."""
    camera_delay_s: Annotated[float, Meta(ge=0, le=LONGEST_CAMERA_DELAY_S)] | None = None
    """A first guess at how late the hand is seen. Default: 0.05 for outside sensors, else 0."""
    lengths: list[Positive] | None = None
    """A planar arm's links, for the `known` Jacobian and `gravity`."""
    masses: list[Positive] | None = None
    """Their masses in kg, for `gravity`."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """Picks the neurons and the random functions."""
