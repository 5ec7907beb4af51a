"""Searches the settings by linear analysis, on the model and on its witnesses."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from looprig_models.aivi.analysis import (
    Analysis,
    disk_margin,
    fragility,
    frequencies_for,
    is_settling,
    reaction_ticks,
)
from looprig_models.aivi.search import ROUNDING, descend
from looprig_models.aivi.task import Score, Task
from looprig_models.aivi.value_iteration import Designer, Settings
from looprig_models.identification import Model
from looprig_models.identification.state_space import Spectrum, StateSpace, signals
from looprig_models.runtime.arrays import Floats


class Verdict(NamedTuple):
    scores: list[Score]
    """On the model, then on each witness."""
    margin: float
    reaction_ticks: float

    @property
    def score(self) -> Score:
        """The geometric mean of the errors, and the model's activity."""
        error, loaded = np.exp(np.mean(np.log([score[:2] for score in self.scores]), axis=0))
        return Score(error, loaded, self.scores[0].activity)


class Chooser:
    """A point is log10 of the settings, in their order; but the trust is as it is."""

    def __init__(
        self, task: Task, model: Model, witnesses: Sequence[Model], wanted_margin: float
    ) -> None:
        """`witnesses` are other fits of the same rig, on which a candidate must work too."""
        self._task, self.wanted_margin = task, wanted_margin
        # With nothing to check the model, the rig may be much busier than predicted.
        self.caution = 1.0 if witnesses else 1.7
        self.most_activity = task.most_activity / self.caution
        self.designer = Designer(task, model)
        self._frequencies = frequencies_for(task, model)
        self._analyses = [Analysis(task, each, self._frequencies) for each in (model, *witnesses)]
        self._actuators = model.b.shape[1]
        self.analyse = cache(self._analyse)
        self._feedback = cache(self._find_feedback)
        self._is_stable = cache(self._find_stability)
        self._planned = cache(self._find_planned)

    def search(self) -> Floats | None:
        """None if no setting is stable."""
        analysis = self._analyses[0]
        # The penalty at which the loop would be about as fast as the reference model.
        pace = np.searchsorted(self._frequencies, 1 / self._task.time_scale)
        usual = 2 * np.log10(np.linalg.norm(analysis.rig[pace]) * self._task.time_scale)
        scale, each = np.log10(self._task.time_scale), np.ones(self._actuators)
        grid = [
            [*(usual - 1) * each, *(usual + penalty) * each, scale - 0.5, rate, scale - 1]
            for penalty in (-4, -2, 0, 2)
            for rate in (-2, -3, -4, -5.5)
        ]
        found = [
            descend(self._cost, starts, self._directions(), finest=0.5, budget=60)
            for starts in ([np.append(start, trust) for start in grid] for trust in (1.0, 0.0))
        ]
        point, _ = min(found, key=lambda each: each[1])
        point, cost = descend(self._cost, [point], self._directions() / 2, finest=0.2, budget=150)
        return point if np.isfinite(cost) else None

    def axes(self) -> list[Floats]:
        return signals(self._actuators, self._actuators, 1, 1, 1, 1)

    def _directions(self) -> Floats:
        plans, moves, level, rate, lasting, _ = self.axes()
        plan, move = plans.sum(axis=0), moves.sum(axis=0)
        # The policy and the observer can each take over the other's caution.
        trades = [move + rate / 2, move + level / 2, (rate - lasting) / 2]
        alone = [plans, moves] if self._actuators > 1 else []
        return np.vstack([plan, move, rate / 2, level / 2, lasting / 2, *trades, *alone])

    def _cost(self, point: Floats, to_beat: float) -> float:
        verdict = self.analyse(settings_at(point))
        if verdict is None:
            return np.inf
        cost = verdict.score.cost(self.most_activity, ROUNDING)
        cost += fragility(verdict.margin, self.wanted_margin, ROUNDING)
        return cost if cost < to_beat and self.is_stable(settings_at(point)) else np.inf

    def is_stable(self, settings: Settings) -> bool:
        """On the model and on every witness, with a fixed observer."""
        return self._is_stable(settings._replace(plan_penalties=()))

    def _find_stability(self, settings: Settings) -> bool:
        controller = self._controller(settings)
        return all(analysis.is_stable(controller) for analysis in self._analyses)

    def _analyse(self, settings: Settings) -> Verdict | None:
        with np.errstate(all="ignore"):
            try:
                feedback = self._feedback(settings._replace(plan_penalties=()))
                planned = self._planned(settings.plan_penalties)
            except (np.linalg.LinAlgError, ValueError):  # The iteration overflowed.
                return None
        if planned is None:
            return None
        feedforward = planned - feedback @ self._analyses[0].rig @ planned
        sensitivities = [analysis.sensitivity(feedback) for analysis in self._analyses]
        scores = [
            analysis.score(feedback, feedforward, sensitivity)
            for analysis, sensitivity in zip(self._analyses, sensitivities, strict=True)
        ]
        return Verdict(
            scores,
            disk_margin(sensitivities[0]),
            reaction_ticks(sensitivities[0], self._frequencies),
        )

    def _find_feedback(self, settings: Settings) -> Spectrum:
        return self._controller(settings).response(self._frequencies)

    def _controller(self, settings: Settings) -> StateSpace:
        """From y to the inputs in force."""
        controller = self.designer.feedback(settings).in_loop(self._task.rig.delay_ticks)
        sensors = len(self._analyses[0].model.c)
        return controller._replace(b=controller.b[:, :sensors], d=controller.d[:, :sensors])

    def _find_planned(self, penalties: tuple[float, ...]) -> Spectrum | None:
        plan = self.designer.plan(penalties)
        late = np.exp(-1j * self._frequencies * self._task.rig.delay_ticks)[:, None, None]
        return plan.response(self._frequencies) * late if is_settling(plan.a) else None


def settings_at(point: Floats) -> Settings:
    plans, moves = map(tuple, np.split(10 ** point[:-4], 2))
    level_ticks, load_rate, load_ticks = 10 ** point[-4:-1]
    return Settings(plans, moves, level_ticks, load_rate, load_ticks, point[-1])
