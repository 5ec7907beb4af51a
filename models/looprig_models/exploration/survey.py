"""The first experiment: small, short pulses on each actuator, which grow only as far as needed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from looprig_models.exploration.rough_model import RoughModel, grows_by_itself
from looprig_models.exploration.tuning import tune_fallback
from looprig_models.log import Log
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Trials, actuator_bounds, usual_travel
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import Fallback

# These signs leave a position, and even a free inertia, where it began.
PATTERN = np.array([1.0, -1.0, -1.0, 1.0])
FIRST_HOLD_TICKS = 2
# Shares of an actuator's span, for as long as no sensor has clearly answered.
SIZES = (0.05, 0.1, 0.2, 0.2, 0.2, 0.3)
LARGEST_LIFT = 0.3
CLEAR_OVER_NOISE, PRECISE_OVER_NOISE = 6.0, 200.0
# While the rig is far from settled, a doubled pulse doubles the answer.
SETTLING_GROWTH = 1.8
QUIET_TICKS = 12
PATIENCE_TICKS, PATIENCE_S = 512, 200.0
LONGEST_HOLD_TICKS = 2**14
GUARD_SHARE = 0.03
COARSEST_RESOLUTION = 0.005


class Survey(NamedTuple):
    loops: list[Fallback | None]
    """For each actuator."""
    gains: Floats
    """How far each sensor (a row) moves for one unit of each actuator, held for `hold_s`."""
    hold_s: float
    """The longest pulse, which is about the rig's time scale."""


@dataclass
class _Pulses:
    """How one actuator is being pulsed."""

    hold: int = FIRST_HOLD_TICKS
    unanswered: int = 0
    answers: list[float] = field(default_factory=list)
    """To the clearly answered pulses of this size."""
    log: Log | None = None
    """Of the longest pulse, once that is known."""

    @property
    def share(self) -> float:
        return SIZES[min(self.unanswered, len(SIZES) - 1)]

    def are_long_enough(self, over_noise: float) -> bool:
        """The rig has begun to settle or, like a position, shows that it never will."""
        growth = np.divide(self.answers[1:], self.answers[:-1])
        is_steady = len(growth) > 3 and np.ptp(growth[-2:]) < 0.1 * growth[-1]
        return bool(
            (growth[-1:] < SETTLING_GROWTH).any()
            or (is_steady and over_noise > PRECISE_OVER_NOISE)
            or self.hold >= LONGEST_HOLD_TICKS
        )


def survey_rig(trials: Trials) -> Survey:
    rig, prober = trials.rig, _Prober(trials)
    # Taking turns puts every actuator's longest pulse last, when a rig that began cold is warm.
    while waiting := [index for index, each in enumerate(prober.pulses) if each.log is None]:
        for index in waiting:
            prober.probe(index)
    logs = [each.log for each in prober.pulses if each.log] + [prober.short_pulses()]
    hold = max(each.hold for each in prober.pulses)
    model = RoughModel.fit(logs, hold)
    loops = tune_fallback(rig, model, prober.noise, prober.answered, hold)
    return Survey(loops, model.step_responses(hold)[:, :, -1], hold * rig.period_s)


class _Prober:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._rig = trials, trials.rig
        self._safe = np.array([actuator.safe_value for actuator in self._rig.actuators])
        self._travel = usual_travel(self._rig.sensors)
        anywhere = np.array([[-np.inf], [np.inf]])
        quiet = trials.drive(np.tile(self._safe, (QUIET_TICKS, 1)), anywhere).y
        low, high = np.transpose([sensor.travel for sensor in self._rig.sensors])
        inset, start = GUARD_SHARE * (high - low), quiet[-1]
        # A free shaft has as much room wherever it stands.
        is_free = [sensor.is_position and not sensor.limits for sensor in self._rig.sensors]
        shift = np.where(is_free, start - (low + high) / 2, 0)
        low, high, self._travel = low + shift, high + shift, self._travel + shift
        self._guard = np.array(
            [np.minimum(low + inset, start - inset), np.maximum(high - inset, start + inset)]
        )
        # Second differences leave out a drift.
        self._scatter = np.diff(quiet, 2, axis=0).std(axis=0) / 6**0.5
        self._resolution = COARSEST_RESOLUTION * (self._travel[1] - self._travel[0])
        self.pulses = [_Pulses() for _ in self._safe]
        self.answered = np.zeros((len(start), len(self._safe)), bool)

    @property
    def noise(self) -> Floats:
        return np.asarray(np.maximum(self._scatter, self._resolution / 12**0.5))

    def probe(self, index: int) -> None:
        """Gives this actuator one pulse, and decides on its next."""
        rig, name, pulses = self._rig, self._rig.actuator_names[index], self.pulses[index]
        length = f"{pulses.hold * rig.period_s:.3g} s"
        self._trials.say(f"Pulsing {name} for {length}.")
        log = self._pulse(np.outer(np.repeat(PATTERN, pulses.hold), np.eye(len(self._safe))[index]))
        answers = self._answers(log.y)
        if answers.max() < CLEAR_OVER_NOISE:
            if pulses.hold >= max(16, min(PATIENCE_TICKS, rig.ticks(PATIENCE_S))):
                raise LooprigError(
                    f"No sensor answers {name}, even to pulses that last {length}. Check its "
                    "wiring and power with `looprig drive`."
                )
            self.pulses[index] = _Pulses(2 * pulses.hold, pulses.unanswered + 1)
            return
        self.answered[:, index] |= answers > CLEAR_OVER_NOISE / 4
        pulses.answers.append((_detrended(log.y).std(axis=0) / np.diff(self._travel, axis=0)).max())
        if self._near_the_edge(log.y):
            for sensor in np.flatnonzero(self.answered[:, index]).tolist():
                if grows_by_itself(log, sensor):
                    raise _runs_away(rig.sensor_names[sensor])
            pulses.log = log
        elif pulses.are_long_enough(answers.max()):
            pulses.log = log
        else:
            pulses.hold *= 2

    def short_pulses(self) -> Log:
        """These show the quick part of the response, on which the loops' stability hangs."""
        rows = [
            np.outer(np.repeat(PATTERN, max(1, pulses.hold >> halvings)), alone)
            for halvings in (2, 4, 3)
            for pulses, alone in zip(self.pulses, np.eye(len(self.pulses)), strict=True)
        ]
        return self._pulse(np.concatenate(rows))

    def _pulse(self, signs: Floats) -> Log:
        rig, (low, high) = self._rig, actuator_bounds(self._rig)
        shares = np.array([pulses.share for pulses in self.pulses])
        # A heater or a pump can only be pulsed about a value above its safe one.
        lift = min(2 * shares.max(), LARGEST_LIFT)
        trim = np.clip(self._safe, low + lift * (high - low), high - lift * (high - low))
        sizes = np.where(trim == self._safe, shares, np.minimum(shares, 0.6 * lift)) * (high - low)
        commands = trim + sizes * np.pad(signs, ((0, rig.delay_ticks + 2), (0, 0)))
        response = self._trials.drive(np.clip(commands, low, high), self._guard)
        outside = (response.y < self._guard[0]) | (response.y > self._guard[1])
        if outside.any():
            raise _runs_away(rig.sensor_names[int(outside.any(axis=0).argmax())])
        return response.log()

    def _answers(self, y: Floats) -> Floats:
        """Each on-board sensor's movement, over its noise or its converter's step."""
        steps = np.abs(np.diff(y, axis=0))
        finest = np.where(steps > 0, steps, np.inf).min(axis=0)
        self._resolution = np.minimum(self._resolution, finest)
        on_board = [not sensor.outside for sensor in self._rig.sensors]
        return np.where(on_board, _detrended(y).std(axis=0) / self.noise, 0.0)

    def _near_the_edge(self, y: Floats) -> bool:
        """Whether a doubled pulse might leave the sensors' travel."""
        moves = 4.5 * np.maximum(np.abs([y.min(axis=0), y.max(axis=0)] - y[0]) - 5 * self.noise, 0)
        low, high = np.minimum(self._travel[0], y[-1]), np.maximum(self._travel[1], y[-1])
        return bool(((y[-1] - moves[0] < low) | (y[-1] + moves[1] > high)).any())


def _detrended(y: Floats) -> Floats:
    line = np.vander(np.linspace(-1, 1, len(y)), 2)
    return np.asarray(y - line @ np.linalg.lstsq(line, y)[0])


def _runs_away(sensor: str) -> LooprigError:
    return LooprigError(
        f"{sensor} ran away under small pulses. A rig that is unstable in open loop needs fallback "
        "gains from you: add `fallback` to its actuators. If it is only very strong, narrow "
        "their `limits`."
    )
