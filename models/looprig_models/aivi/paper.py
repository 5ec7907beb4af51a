"""AIVI as published (section 3): value iteration with a critic and an actor network.

Taken literally it does no better than the PI that collected its data. These departures make it
run: the references are relabelled, the networks' inputs are whitened, the actor starts as a
clone of the data, the critic has weight decay, and the cost is discounted.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from looprig_models.aivi.law import at_rest, realise
from looprig_models.aivi.network import Network
from looprig_models.aivi.task import Task
from looprig_models.graph import Tick, build_controller
from looprig_models.identification import Data
from looprig_models.runtime.arrays import Floats
from looprig_models.trials import actuator_bounds
from looprig_protocol.errors import InputError

LAGS, CRITIC_UNITS, ACTOR_UNITS, ITERATIONS = 5, 100, 15, 6
DISCOUNT, JITTER = 0.9, 0.05
CRITIC_STEPS, ACTOR_STEPS = 400, 60
FEWEST_TRANSITIONS, MOST_TRANSITIONS = 200, 10_000
MOST_LABELS = 4
"""A short log's transitions are used this many times, each with another reference."""
DECAY = 2e-3


class Transitions(NamedTuple):
    """A state is the virtual state v of eq. 2, then the reference model's, then the reference."""

    states: Floats
    actions: Floats
    next_states: Floats
    penalties: Floats


def iterate(task: Task, data: Data, seed: int) -> Iterator[bytes]:
    """The controller after each iteration of eqs. 6 and 7."""
    generator = np.random.default_rng(seed)
    states, actions, next_states, penalties = _transitions(task, data, generator)
    low, high = (actuator_bounds(task.rig) - data.u_centre) / data.u_scale
    pairs, acting = np.hstack([states, actions]), slice(states.shape[1], None)
    actor = Network.untrained(states, ACTOR_UNITS, len(low), generator).regressed(states, actions)
    critic = Network.untrained(pairs, CRITIC_UNITS, 1, generator)

    def misfit(values: Floats, targets: Floats) -> tuple[float, Floats]:
        errors = values - targets
        return float(np.mean(errors**2)), 2 * errors / len(errors)

    def cost_to_go(wanted: Floats) -> tuple[float, Floats]:
        allowed = np.clip(wanted, low, high)
        values, slopes = critic.slopes(np.hstack([states, allowed]), acting)
        return float(np.mean(values, dtype=float)), slopes * (allowed == wanted) / len(wanted)

    for _ in range(ITERATIONS):
        future = critic(np.hstack([next_states, np.clip(actor(next_states), low, high)]))
        targets = penalties[:, None] / penalties.mean() + DISCOUNT * np.maximum(future, 0)
        critic = critic.trained(pairs, partial(misfit, targets=targets), CRITIC_STEPS, DECAY)
        critic = critic.regressed(pairs, targets)
        actor = actor.trained(states, cost_to_go, ACTOR_STEPS)
        law = partial(_trace, task=task, data=data, actor=actor)
        yield build_controller(task.rig, law, kind="aivi", reference_model=task.reference_model)


def _applied_lags(task: Task) -> int:
    """The commands on their way are the most recent of the paper's past actions."""
    return max(LAGS - task.rig.delay_ticks, 1)


def _transitions(task: Task, data: Data, generator: np.random.Generator) -> Transitions:
    """Neither the reference nor its model moves the rig, so each transition gets its own.

    They are chosen so that the model runs close to the outputs that the state foretells. The
    penalty is the first error that the action can change.
    """
    delay, target = task.rig.delay_ticks, realise(task.reference_model, task.rig.delay_ticks)
    horizon = 1 + max(len(each.numerator) - delay - 1 for each in task.reference_model)
    width = LAGS + delay + horizon
    usable = [each for each in data.stretches if len(each.y) > width]
    if sum(len(each.y) - width for each in usable) < FEWEST_TRANSITIONS:
        raise InputError("The logs are too short for --paper. Record more, or leave it out.")
    y, u = (
        np.vstack([sliding_window_view(each[part], width, axis=0).mT for each in usable])
        for part in (0, 1)
    )
    chosen = np.resize(generator.permutation(len(y)), min(MOST_LABELS * len(y), MOST_TRANSITIONS))
    y, u = y[chosen], u[chosen]
    virtual, next_virtual = (
        np.hstack(
            [
                y[:, now - LAGS : now + 1].reshape(len(y), -1),
                u[:, now - _applied_lags(task) : now + delay].reshape(len(y), -1),
            ]
        )
        for now in (LAGS, LAGS + 1)
    )
    coming = y[:, LAGS + delay :, task.rig.tracked_indices]
    known = np.column_stack([virtual, np.ones(len(y))])
    foretold = known @ np.linalg.lstsq(known, coming.reshape(len(y), -1))[0]
    foretold += generator.normal(0, JITTER, foretold.shape)
    tracked = len(target.c)
    step = np.vstack([np.hstack([target.a, target.b]), np.eye(len(target.a) + tracked)[-tracked:]])
    output = np.pad(target.c, ((0, 0), (0, tracked)))
    outputs = np.vstack([output @ np.linalg.matrix_power(step, ahead) for ahead in range(horizon)])
    labels = np.linalg.lstsq(outputs, foretold.T)[0].T
    errors = coming[:, 1] - labels @ (output @ step).T
    return Transitions(
        np.hstack([virtual, labels]),
        u[:, LAGS + delay],
        np.hstack([next_virtual, labels @ step.T]),
        np.sum(errors**2, axis=1),
    )


def _trace(tick: Tick, task: Task, data: Data, actor: Network) -> Any:
    target, tracked = realise(task.reference_model, task.rig.delay_ticks), task.rig.tracked_indices
    y = (tick.y - data.y_centre) / data.y_scale
    r = (tick.r[0] - data.y_centre[tracked]) / data.y_scale[tracked]
    applied, pending = (
        (each - data.u_centre) / data.u_scale for each in (tick.applied, tick.pending)
    )

    def history(name: str, latest: Any, length: int) -> Any:
        kept = tick.state(name, seed=np.concatenate([latest] * length))
        moved = np.concatenate([kept[len(latest) :], latest])
        tick.store(name, moved)
        return moved

    orm = tick.state("reference_model", seed=at_rest(target) @ y[tracked])
    tick.store("reference_model", target.a @ orm + target.b @ r)
    virtual = [history("outputs", y, LAGS + 1), history("actions", applied, _applied_lags(task))]
    state = np.concatenate([*virtual, pending.reshape(-1), orm, r])
    return actor(state) * data.u_scale + data.u_centre
