"""From a wired rig to a validated controller and its primitives, stage by stage."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from looprig.cli.report import say
from looprig.client.client import Client
from looprig.commissioning import collecting
from looprig.commissioning.gains_file import write_gains
from looprig.commissioning.live_trials import LiveTrials, armed, borrowing
from looprig.commissioning.progress import Explored, Folder, Surveyed
from looprig.commissioning.proving import L1, Proof, Prover
from looprig.primitive_library import store_library
from looprig.tables import read_log
from looprig_models import aivi
from looprig_models.exploration import exploring
from looprig_models.exploration.settling import Restless, settle
from looprig_models.exploration.survey import Survey, survey_rig
from looprig_models.exploration.tuning import halved
from looprig_models.log import Log
from looprig_models.pid import build_pid
from looprig_models.runtime.description import digest_of
from looprig_protocol.errors import LooprigError
from looprig_protocol.files import write_atomically
from looprig_protocol.rig import Fallback, Rig

# The paper's networks need about as much data as the paper gave them.
LEAST_TICKS, PAPER_TICKS = 1500, 15_000
HALVINGS = 4
# What the other stages usually take, in time scales: for each actuator, for each tracked sensor,
# and once.
SURVEY_SCALES, PRIMITIVE_SCALES, TRIAL_SCALES = 20, 20, 90
PAPER_PRIMITIVE_SCALES = 3000


class Options(NamedTuple):
    explore_s: float | None = None
    seed: int = 0
    paper: bool = False

    @property
    def least_ticks(self) -> int:
        return PAPER_TICKS if self.paper else LEAST_TICKS


class Outcome(NamedTuple):
    log: Log
    training: aivi.TrainingReport
    proof: Proof


def expected_rig_time(rig: Rig, options: Options) -> str:
    scales = SURVEY_SCALES * len(rig.actuators) * (not collecting.has_gains(rig)) + TRIAL_SCALES
    scales += (PAPER_PRIMITIVE_SCALES if options.paper else PRIMITIVE_SCALES) * len(rig.tracked)
    scale_ticks = exploring.model_scale_ticks(rig)
    usual_ticks = exploring.usual_ticks(scale_ticks or 0, options.least_ticks)
    exploring_s = options.explore_s or usual_ticks * rig.period_s
    if scale_ticks is None:
        return (
            f"at least {collecting.duration(exploring_s)}, and {scales} of its time constants more"
        )
    return f"about {collecting.duration(exploring_s + scales * scale_ticks * rig.period_s)}"


def commission(client: Client, rig_path: Path, folder: Folder, options: Options) -> Outcome:
    """Each stage that `folder` has not finished. It leaves the winner loaded."""
    if not collecting.has_gains(client.rig):
        _find_gains(client, rig_path, folder, options)
    rig = client.rig
    # The rig stays armed through the training too, so that a `stop` meanwhile is not undone.
    with borrowing(client, build_pid(rig)), armed(client):
        explored = _explore(client, folder, options)
        say("Training.")
        log = read_log(folder.log, rig)
        training = aivi.train(rig, [log], seed=options.seed, paper=options.paper, progress=say)
        candidates = {L1: training.content} | ({"tuned PID": training.pid} if training.pid else {})
        trials = LiveTrials(client, folder.journal("proof"))
        proof = Prover(client, trials, explored).prove(candidates, options.paper)
    folder.progress.rig_time_s["trials and primitives"] = trials.seconds
    write_atomically(folder.controller, proof.content)
    store_library(rig, digest_of(proof.content), proof.library)
    client.load(folder.controller)
    return Outcome(log, training.report, proof)


def _find_gains(client: Client, rig_path: Path, folder: Folder, options: Options) -> None:
    """They go into the rig file only once they have been seen to hold the rig."""
    with armed(client):
        say("Surveying the rig with small pulses.")
        trials = LiveTrials(client, folder.journal("survey"))
        survey = survey_rig(trials)
        folder.progress.surveyed = Surveyed(survey.gains.tolist(), survey.hold_s)
        with borrowing(client, build_pid(client.rig, survey.loops)):
            explored = _explore(client, folder, options)
            loops = _calm_gains(trials, survey, explored)
        folder.progress.rig_time_s["survey"] = trials.seconds
        folder.save()
    say(f"Writing the fallback gains into {rig_path}.")
    client.stop()
    write_gains(rig_path, loops)
    client.reload()


def _calm_gains(trials: LiveTrials, survey: Survey, explored: Explored) -> list[Fallback | None]:
    """The survey saw only where the rig began. Elsewhere its gains may be too high."""
    rig, loops = trials.rig, survey.loops
    rest, amplitude = np.array(explored.rest), 2 * np.array(explored.amplitude)
    for _ in range(HALVINGS):
        with contextlib.suppress(Restless):
            settle(trials, rest, amplitude, 4 * rig.ticks(survey.hold_s), trials.position())
            return loops
        say("The rig oscillates, so the gains are halved.")
        loops = [loop and halved(loop) for loop in loops]
        trials.use(build_pid(rig, loops))
    raise LooprigError(
        "The rig oscillates even under low gains, so it needs fallback gains from you. Add "
        "`fallback` to its actuators in the rig file, with gains that hold it."
    )


def _explore(client: Client, folder: Folder, options: Options) -> Explored:
    rig, progress = client.rig, folder.progress
    done = progress.explored
    if done and options.explore_s in (None, done.asked_s) and folder.log.exists():
        return done
    trials = LiveTrials(client, folder.journal("exploration"))
    rounds = collecting.explore(trials, options.explore_s, options.seed, options.least_ticks)
    collecting.write_log(folder.log, client, collecting.joined(rig, trials.played))
    rest, amplitude = exploring.working_point(rig, rounds)
    progress.explored = Explored(rest.tolist(), amplitude.tolist(), options.explore_s)
    progress.rig_time_s["exploration"] = trials.seconds
    folder.save()
    return progress.explored
