"""Data to learn from: random steps of the reference, with random offsets on the commands."""

from collections.abc import Iterator

import numpy as np

from looprig_models import reference_model
from looprig_models.exploration.step_timing import time_a_step
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import Response, Trials, actuator_bounds, usual_travel
from looprig_protocol.rig import Rig

# The paper's experiment (section 6.2), in time scales and in shares of the spans.
HOLD_SCALES = (2, 6)
OFFSET_SHARE, OFFSET_SCALES = 0.15, 0.3
EDGE_SHARE = 0.06
# The first rounds are short, and go only this share of the way to the edges.
FIRST_ROUNDS = (0.3, 0.6)
FIRST_HOLDS, HOLDS, MOST_ROUNDS = 3, 6, 10
DRAWS = 200
LARGEST_STRAY = 0.35
USUAL_SCALES = 70


def model_scale_ticks(rig: Rig) -> float | None:
    """The time scale that the rig file asks for."""
    model = reference_model.from_rig(rig)
    if model is None:
        return None
    return max(2.0, *(channel.lag_ticks - rig.delay_ticks - 0.5 for channel in model))


def time_scale_ticks(trials: Trials, start: Floats) -> float:
    """The reference model's, or else the running controller's, timed by a step."""
    if scale := model_scale_ticks(trials.rig):
        return scale
    trials.say("Timing a small step, since the rig file has no [reference_model].")
    low, high = usual_travel(trials.rig.tracked)
    towards_middle = np.where(start < (low + high) / 2, 1.0, -1.0)
    return max(2.0, time_a_step(trials, start, 0.05 * (high - low) * towards_middle))


def usual_ticks(scale_ticks: float, least_ticks: int) -> int:
    return max(least_ticks, round(USUAL_SCALES * scale_ticks))


def explore(
    trials: Trials, start: Floats, scale_ticks: float, ticks: int, seed: int
) -> Iterator[Response]:
    """Runs under the present controller, from the tracked values `start`, a round at a time.

    Each round learns from those before which references the actuators can reach, and how far
    the rig strays from them, which is kept as a margin to its limits.
    """
    rig, random = trials.rig, np.random.default_rng(seed)
    low, high = usual_travel(rig.tracked)
    span, limited = high - low, np.array([sensor.limits is not None for sensor in rig.tracked])
    bounds = np.transpose([sensor.bounds for sensor in rig.tracked])
    stray, vigour, done = np.zeros(len(span)), 1.0, 0
    position = lowest = highest = np.clip(start, *bounds)
    later_holds = max(HOLDS, round(ticks / MOST_ROUNDS / np.mean(HOLD_SCALES) / scale_ticks))
    rounds: list[Response] = []
    while done < ticks:
        early = len(rounds) < len(FIRST_ROUNDS)
        reach = FIRST_ROUNDS[len(rounds)] if early else 1.0
        margin = np.where(limited, 0.05 * span + np.minimum(1.2 * stray, LARGEST_STRAY * span), 0)
        edges = np.array(
            [
                np.maximum(low + EDGE_SHARE * span, bounds[0] + margin),
                np.minimum(high - EDGE_SHARE * span, bounds[1] - margin),
            ]
        )
        if rounds:
            # A sensor's range can be far wider than the actuators reach.
            edges = np.clip(np.array([lowest, highest]) + [[-2], [2]] * (highest - lowest), *edges)
        inside = np.clip(start, *edges)
        box = inside + reach * (edges - inside)
        levels = random.uniform(box[0], box[1], (DRAWS * later_holds, len(span)))
        if rounds:
            levels = _reachable_first(rig, rounds, scale_ticks, levels)
        holds = random.uniform(*HOLD_SCALES, FIRST_HOLDS if early else later_holds) * scale_ticks
        holds = holds.round().astype(int)
        reference = _steps(rig, position, levels[: len(holds)], holds)[: ticks - done]
        offsets = reach * vigour * _offsets(rig, random, len(reference), scale_ticks)
        response = trials.follow(reference, reference, offsets)

        y = response.y[:, rig.tracked_indices]
        lowest, highest = np.minimum(lowest, y.min(axis=0)), np.maximum(highest, y.max(axis=0))
        strayed = _stray(y, reference, holds)
        if (limited & (strayed > LARGEST_STRAY * span)).any():
            vigour *= 0.7
        stray, position, done = (
            np.maximum(stray, strayed / reach),
            reference[-1],
            done + len(reference),
        )
        rounds.append(response)
        yield response


def working_point(rig: Rig, rounds: list[Response]) -> tuple[Floats, Floats]:
    """The middle of what was explored, and a size of move that stays well inside it."""
    later = rounds[min(len(FIRST_ROUNDS), len(rounds) - 1) :]
    y = np.concatenate([each.y[:, rig.tracked_indices] for each in later])
    start, middle, spread = rounds[0].y[0, rig.tracked_indices], y.mean(axis=0), y.std(axis=0)
    return (start if (np.abs(start - middle) < spread / 2).all() else middle), spread / 2


def _steps(rig: Rig, position: Floats, levels: Floats, holds: np.ndarray) -> Floats:
    """The first row is where the last round ended, so that the daemon needs no lead-in."""
    speed = np.array([(sensor.max_rate or np.inf) * rig.period_s for sensor in rig.tracked])
    rows = [position[None]]
    for level, hold in zip(levels, holds, strict=True):
        covered = np.arange(1, hold + 1)[:, None] * speed
        rows.append(rows[-1][-1] + np.clip(level - rows[-1][-1], -covered, covered))
    return np.concatenate(rows)


def _offsets(rig: Rig, random: np.random.Generator, ticks: int, scale_ticks: float) -> Floats:
    longest = max(3, round(OFFSET_SCALES * scale_ticks))
    columns = [
        np.repeat(random.uniform(-1, 1, ticks), random.integers(1, longest + 1, ticks))[:ticks]
        * (OFFSET_SHARE * actuator.span)
        for actuator in rig.actuators
    ]
    return np.column_stack(columns)


def _stray(y: Floats, reference: Floats, holds: np.ndarray) -> Floats:
    """How far the sensors got outside the way from where each step began to its level."""
    cuts = [cut for cut in 1 + np.cumsum(holds[:-1]) if cut < len(y)]
    strays = [
        np.abs(path - np.clip(path, *np.sort([path[0], levels[-1]], axis=0))).max(axis=0)
        for path, levels in zip(np.split(y, cuts), np.split(reference, cuts), strict=True)
    ]
    return np.asarray(np.max(strays, axis=0))


def _reachable_first(rig: Rig, rounds: list[Response], scale: float, levels: Floats) -> Floats:
    """Sorts levels by how far beyond its range an actuator would have to go to hold them.

    Regressing the smoothed commands on the sensors and their rates gives the inverse of the
    steady gain, which is finite for a position too.
    """
    window = np.hanning(round(3 * scale) + 2)
    window /= window.sum()
    tracked, rows = len(rig.tracked), []
    for each in rounds:
        signals = np.hstack([each.y[:, rig.tracked_indices], each.applied])
        smooth = np.column_stack([np.convolve(signal, window, "valid") for signal in signals.T])
        rate = np.gradient(smooth[:, :tracked], axis=0)
        rows.append(np.hstack([np.ones((len(rate), 1)), rate, np.gradient(rate, axis=0), smooth]))
    causes, commands = np.hsplit(np.concatenate(rows), [1 + 3 * tracked])
    weights = np.linalg.lstsq(causes, commands)[0]
    low, high = actuator_bounds(rig)
    needed = (weights[0] + levels @ weights[-tracked:] - low) / (high - low)
    # A saturated actuator lets coupled sensors stray, which matters where there are limits.
    usable = 0.35 if any(sensor.limits for sensor in rig.tracked) else 0.45
    # An actuator that no loop drives has had only its offsets, which smoothing removes.
    driven = np.ptp(commands, axis=0) > OFFSET_SHARE * (high - low)
    beyond = np.maximum(np.abs(needed - 0.5) - usable, 0) * driven
    return np.asarray(levels[np.argsort(beyond.max(axis=1), kind="stable")])
