"""From a wired rig to a validated controller and its primitives, stage by stage."""

from pathlib import Path
from typing import NamedTuple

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
from looprig_models.exploration.survey import survey_rig
from looprig_models.log import Log
from looprig_models.pid import build_pid
from looprig_models.runtime.description import digest_of
from looprig_protocol.files import write_atomically
from looprig_protocol.rig import Rig

LEAST_TICKS = 1500
# What the other stages usually take, in time scales: for each actuator, for each tracked sensor,
# and once.
SURVEY_SCALES, PRIMITIVE_SCALES, TRIAL_SCALES = 20, 20, 90
PAPER_PRIMITIVE_SCALES = 3000


class Options(NamedTuple):
    explore_s: float | None = None
    seed: int = 0
    paper: bool = False


class Outcome(NamedTuple):
    log: Log
    training: aivi.TrainingReport
    proof: Proof


def expected_rig_time(rig: Rig, options: Options) -> str:
    scales = SURVEY_SCALES * len(rig.actuators) * (not collecting.has_gains(rig)) + TRIAL_SCALES
    scales += (PAPER_PRIMITIVE_SCALES if options.paper else PRIMITIVE_SCALES) * len(rig.tracked)
    scale_ticks = exploring.model_scale_ticks(rig)
    exploring_s = (
        options.explore_s or exploring.usual_ticks(scale_ticks or 0, LEAST_TICKS) * rig.period_s
    )
    if scale_ticks is None:
        return (
            f"at least {collecting.duration(exploring_s)}, and {scales} of its time constants more"
        )
    return f"about {collecting.duration(exploring_s + scales * scale_ticks * rig.period_s)}"


def commission(client: Client, rig_path: Path, folder: Folder, options: Options) -> Outcome:
    """Each stage that `folder` has not finished. It leaves the winner loaded."""
    progress = folder.progress
    if not collecting.has_gains(client.rig) and progress.surveyed is None:
        _survey(client, folder)
    if progress.explored is None or not folder.log.exists():
        _explore(client, folder, options)
    if progress.surveyed and not collecting.has_gains(client.rig):
        # Only now have the gains been seen to hold the rig all over its range.
        say(f"Writing the fallback gains into {rig_path}.")
        client.stop()
        write_gains(rig_path, progress.surveyed.loops)
        client.reload()

    say("Training.")
    log = read_log(folder.log, client.rig)
    training = aivi.train(client.rig, [log], seed=options.seed, paper=options.paper, progress=say)
    candidates = {L1: training.content} | ({"tuned PID": training.pid} if training.pid else {})

    assert progress.explored
    trials = LiveTrials(client, folder.journal("proof"))
    proof = Prover(client, trials, progress.explored).prove(candidates, options.paper)
    progress.rig_time_s["trials and primitives"] = trials.seconds
    write_atomically(folder.controller, proof.content)
    store_library(client.rig, digest_of(proof.content), proof.library)
    client.load(folder.controller)
    return Outcome(log, training.report, proof)


def _survey(client: Client, folder: Folder) -> None:
    say("Surveying the rig with small pulses.")
    trials = LiveTrials(client, folder.journal("survey"))
    with armed(client):
        survey = survey_rig(trials)
    folder.progress.surveyed = Surveyed(survey.loops, survey.gains.tolist(), survey.hold_s)
    folder.progress.rig_time_s["survey"] = trials.seconds
    folder.save()


def _explore(client: Client, folder: Folder, options: Options) -> None:
    rig, progress = client.rig, folder.progress
    found = progress.surveyed.loops if progress.surveyed and not collecting.has_gains(rig) else None
    trials = LiveTrials(client, folder.journal("exploration"))
    with borrowing(client, build_pid(rig, found)), armed(client):
        rounds = collecting.explore(trials, options.explore_s, options.seed, LEAST_TICKS)
    collecting.write_log(folder.log, client, collecting.joined(rig, trials.played))
    rest, amplitude = exploring.working_point(rig, rounds)
    progress.explored = Explored(rest.tolist(), amplitude.tolist())
    progress.rig_time_s["exploration"] = trials.seconds
    folder.save()
