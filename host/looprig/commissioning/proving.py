"""Tries learned controllers on the rig beside the PI, and gives the winner its primitives."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from looprig.client.client import Client
from looprig.commissioning.live_trials import LiveTrials
from looprig.commissioning.progress import Explored
from looprig.plotting import Run
from looprig_models import reference_model
from looprig_models.exploration.settling import Restless, first_hold_ticks, settle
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
STEP_LAGS = 3.5
# The daemon's counters reach its status a moment after the stream's end.
STATUS_DELAY_S = 1.0


class Proof(NamedTuple):
    winner: str
    content: bytes
    steps: dict[str, Run]
    """Each against the reference model's response."""
    rejections: list[str]
    tracking: dict[str, Run]
    library: Library


def error_of(run: Run) -> Score:
    return Score.of(run.measured - run.target)


class Prover:
    """The rig must be armed, and `borrowing` a controller."""

    def __init__(self, client: Client, trials: LiveTrials, explored: Explored) -> None:
        self._client, self._trials, self._rig = client, trials, client.rig
        self._rest, self._amplitude = np.array(explored.rest), np.array(explored.amplitude)
        self._pi = build_pid(self._rig)

    def prove(self, candidates: Mapping[str, bytes], paper: bool) -> Proof:
        """The first candidate to follow its reference model better than the PI does wins."""
        trials = self._trials
        model = Controller(next(iter(candidates.values()))).description.reference_model
        assert model
        trials.use(self._pi)
        trials.say("Trying steps under the PI.")
        steps = {PI: self._steps(model, trials.position())}
        winner, rejections = self._choose(candidates, model, steps)

        span = np.diff(usual_travel(self._rig.tracked), axis=0)[0]
        amplitude = np.minimum(self._amplitude, sizing.SHARE_OF_SPAN * span)
        lesson = learn_primitives(trials, model, self._rest, Settings(paper, amplitude=amplitude))
        trials.say("Playing the same trajectory with no planning, and under the PI.")
        target = lesson.check
        unplanned = trials.follow(target, target)
        trials.use(self._pi)
        # It takes over from a noisy controller's last command. That jolt is not its own error.
        held = np.tile(target[0], (len(target) // 6, 1))
        trials.follow(held, held)
        responses = {
            PI: trials.follow(target, target),
            winner: unplanned,
            f"{winner} + inverse": lesson.plain,
            f"{winner} + L3": lesson.with_primitives,
        }
        tracking = {name: self._run(target, response) for name, response in responses.items()}
        return Proof(winner, candidates[winner], steps, rejections, tracking, lesson.library)

    def _choose(
        self, candidates: Mapping[str, bytes], model: list[TransferFunction], steps: dict[str, Run]
    ) -> tuple[str, list[str]]:
        """Leaves the winner running, and adds each finished trial to `steps`."""
        rejections: list[str] = []
        for name, content in candidates.items():
            self._trials.say(f"Trying steps under {name}, guarded by the fallback.")
            faults = self._faults()
            self._trials.use(content)
            try:
                steps[name] = self._steps(model)
            except Restless:
                rejections.append(f"{name} kept oscillating in its trial.")
                continue
            except LooprigError:
                time.sleep(STATUS_DELAY_S)
                if self._faults() == faults:
                    raise
                rejections.append(f"{name} strayed in its trial, and the fallback took over.")
                continue
            if (ratio := error_of(steps[name]).relative_to(error_of(steps[PI]))) < 1:
                return name, rejections
            rejections.append(f"{name} had {ratio**0.5:.1f} times the PI's RMS error in its trial.")
        raise LooprigError(
            f"{' '.join(rejections)}\nNothing was loaded. Run this again with a longer --explore, "
            "or with a slower [reference_model]."
        )

    def _faults(self) -> int:
        return int(self._client.status()["counters"]["controller_faults"])

    def _steps(self, model: list[TransferFunction], start: Floats | None = None) -> Run:
        rest, lag_ticks = self._rest, max(channel.lag_ticks for channel in model)
        settle(self._trials, rest, 2 * self._amplitude, first_hold_ticks(lag_ticks), start)
        turns = np.add.outer(range(2), range(len(rest))) % len(STEP_LEVELS)
        levels = np.vstack([rest + self._amplitude * STEP_LEVELS[turns], rest])
        levels = np.clip(levels, *usual_travel(self._rig.tracked))
        reference = np.vstack([rest, np.repeat(levels, round(STEP_LAGS * lag_ticks), axis=0)])
        wanted = reference_model.respond(model, reference, rest)
        return self._run(wanted, self._trials.follow(reference, reference))

    def _run(self, target: Floats, response: Response) -> Run:
        times = np.arange(len(target), dtype=float) * self._rig.period_s
        return Run(times, target, response.y[:, self._rig.tracked_indices], response.applied)
