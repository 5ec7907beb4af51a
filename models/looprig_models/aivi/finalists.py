"""Improves on the analysis's settings by rehearsing their neighbours.

That adds what analysis cannot see: saturation, the slopes of the curves, and the observer's calm.
"""

from functools import partial
from itertools import takewhile

import numpy as np

from looprig_models.aivi.analysis import fragility
from looprig_models.aivi.choice import Chooser, Verdict, settings_at
from looprig_models.aivi.rehearsal import Rehearsal
from looprig_models.aivi.search import ROUNDING, descend
from looprig_models.aivi.task import Score
from looprig_models.aivi.value_iteration import Settings
from looprig_models.runtime.arrays import Floats

CALMEST = 10
ALERT_ACTIVITY = 0.1
"""A rig that is unlike its model may keep the observer alert all the time."""
SEARCH_TICKS, FINISH_TICKS = 28_000, 12_000
"""For about this long all candidates together are rehearsed, and then the best one's neighbours."""
CLOSE_TO_THE_LIMIT = 0.7
LUCK = (0.75, 1.1)
"""Two rehearsals' activities differ by more only if an unstable model got away in one."""


class Finalists:
    """A point is the chooser's, with the calm as one more entry at its end."""

    def __init__(self, chooser: Chooser, rehearsal: Rehearsal, start: Floats) -> None:
        self._chooser, self._rehearsal = chooser, rehearsal
        self._start, self._most_activity = np.append(start, 0.0), chooser.most_activity
        self._least_margin = min(self._verdict(self._start).margin, chooser.wanted_margin)
        self._plans, moves, _, (self._rate,), *_ = (
            np.pad(each, ((0, 0), (0, 1))) for each in chooser.axes()
        )
        self._directions = np.vstack([self._rate / 2, moves.sum(axis=0), *self._plans / 2]) / 2
        self._rehearsed: dict[bytes, Floats] = {}

    def best(self) -> tuple[Settings, float]:
        """The settings and their disk margin."""
        starts, ticks = self._starts(), self._rehearsal.ticks
        rough, budget = partial(self._cost, rounding=ROUNDING), SEARCH_TICKS // ticks - len(starts)
        point, _ = descend(rough, starts, self._directions, finest=1, budget=budget)
        activity = self._score(point).activity
        if CLOSE_TO_THE_LIMIT * self._most_activity < activity.max() < np.inf:
            lasting = self._rehearsal.lasting_activity(self._content(point))
            self._most_activity *= np.clip(activity.max() / lasting, *LUCK)
            # The busiest actuator's plan gets what activity is left, or gives up the excess.
            plan = self._plans[[activity.argmax()]] / 8
            descend(self._cost, [point], plan, finest=0.25, budget=max(FINISH_TICKS // ticks, 2))
        else:
            starts, budget = list(self._rehearsed.values()), 2 * FINISH_TICKS // ticks
            descend(self._cost, starts, self._directions, finest=0.25, budget=budget)
        point = min(list(self._rehearsed.values()), key=self._cost)
        return self._settings(point), self._verdict(point).margin

    def _starts(self) -> list[Floats]:
        """An observer that is mostly calm can afford to be as alert as the margin allows."""
        start, rate, calm = self._start, self._rate, np.eye(len(self._start))[-1]
        boosts = np.linspace(0, 0.5, 11)
        boost = max(takewhile(lambda each: self._is_safe(start + each * rate), boosts))
        starts = [start, start + 2 * calm + min(boost, 0.2) * rate]
        return starts + [start + CALMEST * calm + each * rate for each in (0.0, boost)]

    def _cost(self, point: Floats, to_beat: float = np.inf, rounding: float = 0.0) -> float:
        if not self._is_safe(point, leeway=0.9):
            return np.inf
        self._rehearsed[point.tobytes()] = point
        fragile = fragility(self._verdict(point).margin, self._chooser.wanted_margin)
        return self._score(point).cost(self._most_activity, rounding) + fragile

    def _is_safe(self, point: Floats, leeway: float = 1.0) -> bool:
        chooser, moods = self._chooser, _with_calm(point).moods()
        verdict = chooser.analyse(moods[0])
        if not verdict or verdict.margin < leeway * self._least_margin:
            return False
        if len(moods) > 1 and verdict.score.activity.max() > ALERT_ACTIVITY / chooser.caution**2:
            return False
        return all(map(chooser.is_stable, moods))

    def _verdict(self, point: Floats) -> Verdict:
        """With the observer at its most alert."""
        verdict = self._chooser.analyse(settings_at(point[:-1]))
        assert verdict
        return verdict

    def _settings(self, point: Floats) -> Settings:
        return _with_calm(point)._replace(alert_ticks=self._verdict(point).reaction_ticks / 4)

    def _content(self, point: Floats) -> bytes:
        return self._chooser.designer.controller(self._settings(point))

    def _score(self, point: Floats) -> Score:
        return self._rehearsal.run(self._content(point)).score


def _with_calm(point: Floats) -> Settings:
    return settings_at(point[:-1])._replace(calm=int(point[-1]))
