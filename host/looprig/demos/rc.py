"""The hierarchical-control paper's circuit: explore, train AIVI, learn primitives, and track."""

import numpy as np

from looprig.cli.report import say
from looprig.client.client import Client
from looprig.commissioning import collecting
from looprig.commissioning.live_trials import LiveTrials, armed, borrowing
from looprig.demos.stage import Demo
from looprig.primitive_library import store_library
from looprig_models.reference_model import from_rig
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

EXPLORATION_S = 600.0


def trajectory(rig: Rig) -> Floats:
    """Section 6.4 of the paper."""
    t = np.arange(rig.ticks(160)) * rig.period_s
    first = np.clip(1.1 * np.sin(0.6 * t) * np.sin(0.02 * t), -0.7, 0.7)
    return np.column_stack([first, -0.9 * np.sin(0.01 * t) * np.sin(0.3 * t)])


def prepare(client: Client) -> None:
    from looprig_models import aivi
    from looprig_models.pid import build_pid
    from looprig_models.primitives.learning import Settings, learn_primitives

    rig, trials = client.rig, LiveTrials(client)
    with borrowing(client, build_pid(rig)), armed(client):
        collecting.explore(trials, EXPLORATION_S, seed=0)
    log = collecting.joined(rig, trials.played).log()
    digest = client.load(aivi.train(rig, [log], progress=say).content)["digest"]
    with armed(client):
        lesson = learn_primitives(trials, from_rig(rig), np.zeros(2), Settings())
    store_library(rig, digest, lesson.library)


DEMO = Demo(preset="rc", method="AIVI", trajectory=trajectory, prepare=prepare)
