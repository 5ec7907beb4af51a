"""Chooses the settings: first by linear analysis, then by rehearsal."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from looprig_models.aivi.analysis import Analysis, disk_margin, fragility, frequencies_for
from looprig_models.aivi.law import Law
from looprig_models.aivi.rehearsal import Rehearsal
from looprig_models.aivi.search import descend
from looprig_models.aivi.task import Score, Task
from looprig_models.aivi.value_iteration import Designer, Settings
from looprig_models.identification import Model
from looprig_models.identification.state_space import StateSpace
from looprig_models.runtime.arrays import Floats

REHEARSAL_TICKS = 40_000
"""All candidates together may be simulated for about this long."""


class Verdict(NamedTuple):
    controller: StateSpace
    score: Score
    margin: float


class Chooser:
    """A point is log10 of each move penalty and of the load rate, then the trust."""

    def __init__(
        self, task: Task, model: Model, witnesses: Sequence[Model], wanted_margin: float
    ) -> None:
        """`witnesses` are other fits of the same rig, on which a candidate must work too."""
        self._task, self._wanted_margin = task, wanted_margin
        self.designer = Designer(model, task.reference_model, task.rig.delay_ticks, task.time_scale)
        self._frequencies = frequencies_for(task, model)
        self._analyses = [Analysis(task, each, self._frequencies) for each in (model, *witnesses)]
        self._actuators = model.b.shape[1]
        self.analyse = cache(self._analyse)

    def by_analysis(self) -> Floats | None:
        """None if no setting is stable."""
        analysis = self._analyses[0]
        # The penalty at which the loop would be about as fast as the reference model.
        pace = np.searchsorted(self._frequencies, 1 / self._task.time_scale)
        usual = 2 * np.log10(np.linalg.norm(analysis.rig[pace]) * self._task.time_scale)
        found = []
        for trust in (1.0, 0.0):
            starts = [
                np.array([*[usual + penalty] * self._actuators, load_rate, trust])
                for penalty in (-4, -2, 0, 2)
                for load_rate in (-2.5, -4, -5.5)
            ]
            found.append(descend(self._cost, starts, self._directions(), finest=0.1, budget=50))
        point, cost = min(found, key=lambda each: each[1])
        return point if np.isfinite(cost) else None

    def by_rehearsal(
        self, start: Floats, rehearsal: Rehearsal, rehearse: Callable[[Settings], Score]
    ) -> Floats:
        """Corrects for what analysis cannot see: saturation, and the slopes of the curves."""

        def cost(point: Floats, to_beat: float) -> float:
            settings = settings_at(point)
            verdict = self.analyse(settings)
            if verdict is None or not self._is_stable(verdict):
                return np.inf
            return rehearse(settings).cost + fragility(verdict.margin, self._wanted_margin)

        budget = max(3, REHEARSAL_TICKS // rehearsal.ticks)
        directions = self._directions()
        directions = np.vstack([directions[:1], directions[2:-1]]) / 2
        point, _ = descend(cost, [start], directions, finest=0.25, budget=budget)
        return point

    def _directions(self) -> Floats:
        axes = np.eye(self._actuators + 2)
        penalties, load_rate = axes[:-2], axes[-2]
        together = penalties.sum(axis=0)
        # Along the last, the observer takes over the caution that the policy gives up.
        alone = penalties if self._actuators > 1 else []
        return np.array([together, load_rate / 2, *alone, together + load_rate / 2])

    def _cost(self, point: Floats, to_beat: float) -> float:
        verdict = self.analyse(settings_at(point))
        if verdict is None:
            return np.inf
        cost = verdict.score.cost + fragility(verdict.margin, self._wanted_margin)
        return cost if cost < to_beat and self._is_stable(verdict) else np.inf

    def _is_stable(self, verdict: Verdict) -> bool:
        return all(analysis.is_stable(verdict.controller) for analysis in self._analyses)

    def _analyse(self, settings: Settings) -> Verdict | None:
        """The geometric mean of the errors over all the fits, and the first one's margin."""
        with np.errstate(all="ignore"):
            try:
                law: Law = self.designer.law(settings)
                controller = law.in_loop(self._task.rig.delay_ticks)
                response = controller.response(self._frequencies)
            except (np.linalg.LinAlgError, ValueError):  # The iteration overflowed.
                return None
        feedback, feedforward = np.split(response, [len(self._analyses[0].model.c)], axis=2)
        sensitivities = [analysis.sensitivity(feedback) for analysis in self._analyses]
        scores = [
            analysis.score(feedback, feedforward, sensitivity)
            for analysis, sensitivity in zip(self._analyses, sensitivities, strict=True)
        ]
        error, loaded_error = np.exp(np.mean(np.log([score[:2] for score in scores]), axis=0))
        score = Score(error, loaded_error, scores[0].activity)
        return Verdict(controller, score, disk_margin(sensitivities[0]))


def settings_at(point: Floats) -> Settings:
    return Settings(tuple(10 ** point[:-2]), float(10 ** point[-2]), float(point[-1]))
