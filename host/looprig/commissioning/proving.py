"""Tries learned controllers on the rig beside the PI, and gives the winner its primitives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from looprig.client.client import Client
from looprig.commissioning.live_trials import LiveTrials, armed, borrowing
from looprig.commissioning.progress import Explored
from looprig.plotting import Run
from looprig_models import reference_model
from looprig_models.pid import build_pid
from looprig_models.primitives import sizing
from looprig_models.primitives.learning import Settings, learn_primitives
from looprig_models.primitives.library import Library, Score
from looprig_models.runtime import Controller, TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response, usual_travel
from looprig_protocol.errors import LooprigError

PI, L1 = "PI", "L1"
STEP_LEVELS = np.array([1.0, -1.0, 0.5])
STEP_LAGS, APPROACH_LAGS = 3.5, 4


class Proof(NamedTuple):
    winner: str
    """A candidate's name, or `PI` if none did better."""
    content: bytes
    steps: dict[str, Run]
    """Each against the reference model's response."""
    rejections: list[str]
    tracking: dict[str, Run]
    library: Library


def error_of(run: Run) -> Score:
    return Score.of(run.measured - run.target)


class Prover:
    def __init__(self, client: Client, trials: LiveTrials, explored: Explored) -> None:
        self._client, self._trials, self._rig = client, trials, client.rig
        self._rest, self._amplitude = np.array(explored.rest), np.array(explored.amplitude)
        self._pi = build_pid(self._rig)

    def prove(self, candidates: Mapping[str, bytes], paper: bool) -> Proof:
        """The first candidate to follow its reference model better than the PI does wins."""
        client, trials = self._client, self._trials
        model = Controller(next(iter(candidates.values()))).description.reference_model
        assert model
        with borrowing(client, self._pi), armed(client):
            trials.say("Trying steps under the PI.")
            self._approach(model)
            steps = {PI: self._steps(model)}
            winner, rejections = self._choose(candidates, model, steps)
            content = candidates.get(winner, self._pi)
            span = np.diff(usual_travel(self._rig.tracked), axis=0)[0]
            settings = Settings(
                paper, amplitude=np.minimum(self._amplitude, sizing.SHARE_OF_SPAN * span)
            )
            lesson = learn_primitives(trials, None if winner == PI else model, self._rest, settings)
            target = lesson.check
            trials.say("Playing the same trajectory with no planning.")
            responses = {winner: trials.follow(target, target)}
            if winner != PI:
                client.load(self._pi, temporary=True)
                responses = {PI: trials.follow(target, target)} | responses
                responses[f"{winner} + inverse"] = lesson.plain
            responses[f"{winner} + L3"] = lesson.with_primitives
        tracking = {name: self._run(target, response) for name, response in responses.items()}
        return Proof(winner, content, steps, rejections, tracking, lesson.library)

    def _choose(
        self, candidates: Mapping[str, bytes], model: list[TransferFunction], steps: dict[str, Run]
    ) -> tuple[str, list[str]]:
        """Leaves the winner running, and adds each finished trial to `steps`."""
        client, rejections = self._client, []
        for name, content in candidates.items():
            self._trials.say(f"Trying steps under {name}, guarded by the fallback.")
            faults = client.status()["counters"]["controller_faults"]
            client.load(content, temporary=True)
            try:
                steps[name] = self._steps(model)
            except LooprigError as error:
                status = client.status()
                if (
                    status["counters"]["controller_faults"] == faults
                    or status["mode"] != "fallback"
                ):
                    raise
                rejections.append(f"{name} failed its trial. {error}")
                continue
            if (ratio := error_of(steps[name]).relative_to(error_of(steps[PI]))) < 1:
                return name, rejections
            rejections.append(f"{name} had {ratio:.2g} times the PI's error in its trial.")
        client.load(self._pi, temporary=True)
        return PI, rejections

    def _approach(self, model: list[TransferFunction]) -> None:
        """Slowly and as an exploration, since coupled sensors may stray on a long way."""
        ticks = round(APPROACH_LAGS * max(channel.lag_ticks for channel in model))
        path = np.linspace(self._trials.position(), self._rest, ticks)
        if (np.abs(path[0] - self._rest) > 4 * self._amplitude).any():
            path = np.pad(path, ((0, ticks), (0, 0)), mode="edge")
            self._trials.follow(path, path, np.zeros((len(path), len(self._rig.actuators))))

    def _steps(self, model: list[TransferFunction]) -> Run:
        rest, lag_ticks = self._rest, max(channel.lag_ticks for channel in model)
        sizing.settle(self._trials, rest, 2 * self._amplitude, round(2 * lag_ticks) + 2)
        turns = np.add.outer(range(2), range(len(rest))) % len(STEP_LEVELS)
        levels = np.vstack([rest + self._amplitude * STEP_LEVELS[turns], rest])
        levels = np.clip(levels, *usual_travel(self._rig.tracked))
        reference = np.vstack([rest, np.repeat(levels, round(STEP_LAGS * lag_ticks), axis=0)])
        wanted = reference_model.respond(model, reference, rest)
        return self._run(wanted, self._trials.follow(reference, reference))

    def _run(self, target: Floats, response: Response) -> Run:
        times = np.arange(len(target)) * self._rig.period_s
        return Run(times, target, response.y[:, self._rig.tracked_indices], response.applied)
