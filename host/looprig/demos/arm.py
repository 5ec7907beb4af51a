"""An arm that starts with no model, and recovers from a payload and from a turned camera."""

import numpy as np

from looprig.client.client import Client
from looprig.demos.stage import Demo
from looprig_models.adaptive import build_adaptive
from looprig_models.plants.arm import Arm
from looprig_models.runtime.arrays import Floats
from looprig_protocol.minimum_jerk import minimum_jerk
from looprig_protocol.rig import Rig

DURATION_S, PAYLOAD_AT_S, CAMERA_TURN_AT_S = 28.0, 10.0, 20.0
# The plant's clock starts with the lead-in, a moment before the trajectory's.
LEAD_IN_S = 0.1
FADE_S = 2.0


def figure_of_eight(rig: Rig) -> Floats:
    """It starts from rest where the hand is."""
    time_s = np.arange(rig.ticks(DURATION_S))[:, None] * rig.period_s
    fade = minimum_jerk(np.minimum(time_s / FADE_S, 1))
    eight = [0.3, 0.3] + [0.2, 0.1] * np.sin(np.pi * time_s / [2.0, 1.0])
    return np.asarray((1 - fade) * Arm().outputs()[2:] + fade * eight)


def prepare(client: Client) -> None:
    client.load(build_adaptive(client.rig))


def prepare_exact_model(client: Client) -> None:
    """The text's PD, given the true gravity and Jacobian of the arm as it starts."""
    model = {"lengths": list(Arm.lengths), "masses": list(Arm.masses), "target_filter_s": 0.0}
    choices = {"feedback": "pd", "dynamics": "gravity", "jacobian": "known", "kv": [4.0, 4.0]}
    client.load(build_adaptive(client.rig, paper=False, **choices, **model))


DEMO = Demo(
    preset="arm",
    method="adaptive",
    baseline="PD with a model",
    trajectory=figure_of_eight,
    prepare=prepare,
    prepare_baseline=prepare_exact_model,
    plant_parameters={
        "payload": 1.0,
        "payload_at_s": PAYLOAD_AT_S + LEAD_IN_S,
        "camera_turn_deg": 120.0,
        "camera_turn_at_s": CAMERA_TURN_AT_S + LEAD_IN_S,
    },
    events={
        "payload": PAYLOAD_AT_S,
        "camera turn": CAMERA_TURN_AT_S,
        "recovery": CAMERA_TURN_AT_S + 3,
    },
)
