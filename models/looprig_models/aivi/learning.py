"""The two ways from a model and its data to one controller: our own, and the paper's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from looprig_models.aivi import paper
from looprig_models.aivi.choice import Chooser
from looprig_models.aivi.finalists import Finalists
from looprig_models.aivi.rehearsal import Rehearsal
from looprig_models.aivi.task import Score, Task
from looprig_models.aivi.validation import fit_halves, held_out_ratio
from looprig_models.identification import Model
from looprig_protocol.errors import LooprigError

MARGIN, CAUTIOUS_MARGIN = 0.4, 1.0
"""Disk margins: a gain error of 1.5 or 23 degrees of lag, and of 3 or 53 degrees."""
WORST_HELD_OUT_RATIO = 5.0
CHATTER = 0.2
"""A controller this busy is an unstable loop that the actuators' limits hold in."""


class Learned(NamedTuple):
    content: bytes
    margin: float | None
    held_out_ratio: float | None
    doubt: str | None
    """Why it is not validated."""


def learn(task: Task, model: Model, rehearsal: Rehearsal) -> Learned:
    """As brisk as held-out data can vouch for; failing that, with a wide margin."""
    halves, doubt = fit_halves(task, model)
    attempts = [(halves, MARGIN), (halves, CAUTIOUS_MARGIN)] if halves else []
    for witnesses, wanted_margin in [*attempts, ([], CAUTIOUS_MARGIN)]:
        chooser = Chooser(task, model, witnesses, wanted_margin)
        if (start := chooser.search()) is None:
            continue
        settings, margin = Finalists(chooser, rehearsal, start).best()
        alert = settings.moods()[0]
        ratio = held_out_ratio(task, model, witnesses, alert) if witnesses else None
        if ratio and ratio > WORST_HELD_OUT_RATIO:
            continue
        content = chooser.designer.controller(settings)
        if _holds(task, model, rehearsal.run(content).score):
            doubt = doubt or "The two halves of the data disagree. Record a longer log."
            return Learned(content, margin, ratio, None if witnesses else doubt)
    raise LooprigError(
        "No controller is stable on the model that these logs give, so none was written. Record a "
        "longer log with larger moves, check `delay_ticks`, or ask for a slower reference model."
    )


def learn_as_published(
    task: Task, model: Model, rehearsal: Rehearsal, seed: int, say: Callable[[str], None]
) -> Learned:
    """The paper tests each iteration on the rig and keeps the best. Here the model stands in."""
    scores = {}
    for number, content in enumerate(paper.iterate(task, model.data, seed), 1):
        say(f"Iteration {number} of {paper.ITERATIONS}.")
        if _holds(task, model, score := rehearsal.run(content).score):
            scores[content] = score
    if not scores:
        raise LooprigError(
            "The published method gave no controller that is stable on the fitted model, so none "
            "was written. It needs about 15,000 ticks of data. Record more, try another --seed, or "
            "leave --paper out."
        )
    doubt = "The published method has no stability margin, and leaves an offset under load."
    return Learned(min(scores, key=lambda content: scores[content].error), None, None, doubt)


def _holds(task: Task, model: Model, score: Score) -> bool:
    """Whether it neither chatters nor strays further than the references do."""
    idle = np.sum(task.amplitude**2) + 3 * np.trace(model.covariance)
    return bool(
        score.error < idle and score.loaded_error < 100 * idle and score.activity.max() < CHATTER
    )
