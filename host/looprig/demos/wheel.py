"""The rotational controller at 1 kHz, on a wheel that is heavier than its model says."""

import numpy as np

from looprig.client.client import Client
from looprig.demos.stage import Demo
from looprig_models.rotational import build_rotational
from looprig_models.runtime.arrays import Floats
from looprig_protocol.minimum_jerk import minimum_jerk
from looprig_protocol.rig import Rig

DURATION_S = 20.0
FADE_S = 5.0


def faded_sine(
    rig: Rig, amplitude: float = 2.5, frequency: float = 2.0, duration_s: float = DURATION_S
) -> Floats:
    """A sine of `frequency` rad/s that a quintic fades in."""
    time_s = np.arange(rig.ticks(duration_s))[:, None] * rig.period_s
    fade = minimum_jerk(np.minimum(time_s / FADE_S, 1))
    return np.asarray(amplitude * fade * np.sin(frequency * time_s))


def prepare(client: Client) -> None:
    client.load(build_rotational(client.rig))


DEMO = Demo(
    preset="wheel",
    method="rotational",
    baseline="fallback PID",
    trajectory=faded_sine,
    prepare=prepare,
    plant_parameters={"inertia": 150.0, "mass": 3.0},
)
