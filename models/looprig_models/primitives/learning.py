"""Learns one primitive for each tracked sensor on the rig, and checks what they are worth."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from looprig_models.planning.from_primitives import fit_planner
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.planning.published import plan_as_published
from looprig_models.primitives import ilc, sizing
from looprig_models.primitives.closed_loop import ClosedLoop, expected_response
from looprig_models.primitives.library import Library, Pair, Score
from looprig_models.primitives.shapes import Bump
from looprig_models.runtime import TransferFunction
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response, Trials, saturation, usual_travel
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import Rig

TRIALS, PAPER_TRIALS = 4, 31
# Slow primitives follow if learning cut a primitive's error by this factor.
SURPRISE = 4.0
SLOW_WIDTHS = 3
TOLERATED_SATURATION = 0.02
SHRINKINGS = 6
# Section 6.3 has 2 V exp(-0.002 (k - 200)^2) in 400 samples, where ours is 0.6 V exp(-0.02 k^2).
PAPER_AMPLITUDES, PAPER_WIDTHS, PAPER_HALF_LENGTH = 2 / 0.6, 10**0.5, 12.65
PAPER_PAUSE_WIDTHS = 4


class Settings(NamedTuple):
    paper: bool = False
    trials: int | None = None
    """The most for each primitive, not counting gradient trials."""
    regularisation: float | None = None
    """The lambda of eqs. 11 and 15."""
    amplitude: Floats | None = None
    """The bump's height for each tracked sensor; NaN leaves it to us."""


class Lesson(NamedTuple):
    library: Library
    check: Floats
    """The check trajectory, and then what the rig did under each planner."""
    plain: Response
    with_primitives: Response


class _Saturated(Exception):
    pass


def learn_primitives(
    trials: Trials, model: list[TransferFunction] | None, rest: Floats, settings: Settings
) -> Lesson:
    """`model` is the running controller's reference model, and `rest` the working point."""
    given = np.full(len(rest), np.nan) if settings.amplitude is None else settings.amplitude
    bump = sizing.first_bump(trials, model, rest, given)
    expected = expected_response(model, bump.width_ticks, len(rest))
    if settings.paper:
        bump = _as_published(trials.rig, bump, given)
    for _ in range(SHRINKINGS):
        learner = _Learner(trials, bump, expected, settings)
        try:
            learned = [learner.learn(channel) for channel in range(len(rest))]
            if not settings.paper and any(
                each.costs[0] > SURPRISE * min(each.costs) for each in learned
            ):
                learner.add_slow_primitives(model)
            return learner.check(model, learned)
        except _Saturated:
            trials.say("An actuator reached its limit. Trying a smaller, wider bump.")
            bump = bump._replace(amplitude=0.4 * bump.amplitude, width_ticks=1.2 * bump.width_ticks)
            held = np.tile(rest, (bump.ticks // 2, 1))
            trials.follow(held, held)
    raise LooprigError(
        "The actuators reach their limits even on small moves, so the loop is not linear here. "
        "Choose another working point with --around, or a gentler controller."
    )


def _as_published(rig: Rig, bump: Bump, given: Floats) -> Bump:
    """The paper's bump is one-sided and slow, so it may use more of the room than ours."""
    low, high = usual_travel(rig.tracked)
    room = np.minimum(0.9 * (high - bump.rest), 1.6 * (bump.rest - low))
    amplitude = np.minimum(np.where(np.isnan(given), PAPER_AMPLITUDES, 1) * bump.amplitude, room)
    width_ticks = PAPER_WIDTHS * bump.width_ticks
    return Bump(bump.rest, amplitude, width_ticks, PAPER_HALF_LENGTH, PAPER_HALF_LENGTH)


class _Learner:
    def __init__(
        self, trials: Trials, bump: Bump, expected: list[TransferFunction], settings: Settings
    ) -> None:
        self._trials, self._bump, self._expected = trials, bump, expected
        self._settings = settings
        self._pairs: list[tuple[Floats, Floats]] = []

    def learn(self, channel: int) -> ilc.Learned:
        settings, wanted = self._settings, self._bump.on(channel)
        play = partial(self._play, channel, len(self._pairs), wanted)
        if settings.paper:
            update = ilc.gradient_update(play, self._expected, settings.regularisation or 0.0)
            return ilc.iterate(play, update, wanted, wanted, settings.trials or PAPER_TRIALS)
        regularisation = settings.regularisation or ilc.REGULARISATION
        start = self._model().reference_for(wanted, regularisation)
        update = ilc.model_update(self._model, regularisation)
        return ilc.iterate(
            play, update, wanted, start, settings.trials or TRIALS, thrifty=not settings.trials
        )

    def add_slow_primitives(self, model: list[TransferFunction] | None) -> None:
        """A loop far from what was expected needs a large correction, and so a precise one.

        Wider bumps, the other way, load the actuators as trajectories do.
        """
        bump = self._bump
        slow = bump._replace(width_ticks=SLOW_WIDTHS * bump.width_ticks, widths_after=5.0)
        plain = PreviewFilter.inverse_of(model, len(bump.rest))
        for channel, name in enumerate(self._trials.rig.tracked_names):
            self._trials.say(f"Slow primitive of {name}.")
            move = -bump.amplitude * slow.on(channel)
            reference = fit_planner(self._in_units(self._pairs), bump, plain).reference_for(move)
            y = self._trials.follow(bump.rest + move, bump.rest + reference).y
            output = y[:, self._trials.rig.tracked_indices] - bump.rest
            self._pairs.append((reference / bump.amplitude, output / bump.amplitude))

    def check(self, model: list[TransferFunction] | None, learned: list[ilc.Learned]) -> Lesson:
        """Plays a trajectory that no trial resembles, with the primitives and without."""
        bump, paper = self._bump, self._settings.paper
        scaled = [(each.reference, each.output) for each in learned] if paper else self._pairs
        pairs = self._in_units(scaled)
        plain = PreviewFilter.inverse_of(model, len(bump.rest))
        fitted = fit_planner(pairs, bump, plain)
        plans: list[Callable[[Floats], Floats]] = [
            plain.reference_for,
            partial(plan_as_published, pairs) if paper else fitted.reference_for,
        ]
        target = bump.check_trajectory()
        self._trials.say("Checking on a new trajectory, without the primitives and with them.")
        without, with_them = (self._trials.follow(target, plan(target)) for plan in plans)
        tracked = self._trials.rig.tracked_indices
        library = Library(
            paper=paper,
            reference_model=model,
            rest=bump.rest.tolist(),
            amplitude=bump.amplitude.tolist(),
            width_ticks=float(bump.width_ticks),
            pairs=[Pair(given.tolist(), got.tolist()) for given, got in pairs],
            learning_curves=[each.costs for each in learned],
            diverged=any(each.diverged for each in learned),
            taps=fitted.taps.tolist(),
            ahead=fitted.ahead,
            plain=Score.of(without.y[:, tracked] - target),
            with_primitives=Score.of(with_them.y[:, tracked] - target),
        )
        return Lesson(library, target, without, with_them)

    def _in_units(self, pairs: list[tuple[Floats, Floats]]) -> list[tuple[Floats, Floats]]:
        return [(self._bump.amplitude * given, self._bump.amplitude * got) for given, got in pairs]

    def _model(self) -> ClosedLoop:
        return ClosedLoop(self._expected, self._pairs, self._bump.ticks)

    def _play(self, channel: int, earlier: int, wanted: Floats, reference: Floats) -> Floats:
        rig, (rest, amplitude, *_) = self._trials.rig, self._bump
        # Algorithm 1 needs every trial to start at rest, and its probes do not end there.
        pause = round(PAPER_PAUSE_WIDTHS * self._bump.width_ticks) if self._settings.paper else 0
        moves = (np.pad(each, ((0, pause), (0, 0))) for each in (wanted, reference))
        response = self._trials.follow(*(rest + amplitude * move for move in moves))
        number = len(self._pairs) - earlier + 1
        if number == 1 and saturation(rig, response) > TOLERATED_SATURATION:
            raise _Saturated
        output = (response.y[: len(wanted), rig.tracked_indices] - rest) / amplitude
        self._pairs.append((reference, output))
        error = np.sqrt(np.mean((output - wanted) ** 2))
        self._trials.say(
            f"Primitive of {rig.tracked_names[channel]}, trial {number}: "
            f"RMS error {error:.2%} of the bump."
        )
        return np.asarray(output)
