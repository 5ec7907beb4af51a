"""The baseline: a two-degree-of-freedom PID, tuned on the same model for the same task.

Each loop is a PID on y_ORM - y. The reference and the reference model's next value and slope
are fed forward to every actuator.
"""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

from looprig_models.aivi.analysis import Analysis, disk_margin, fragility, frequencies_for
from looprig_models.aivi.law import Law, at_rest, realise
from looprig_models.aivi.search import descend
from looprig_models.aivi.task import Task
from looprig_models.identification import Model
from looprig_models.identification.curves import Curve
from looprig_models.identification.state_space import Spectrum, signals
from looprig_models.runtime.arrays import Floats


class PidTuner:
    """A point is log10 of kp, ki and kd for each loop, of the derivative's filter in ticks, and
    of the penalty on the feed-forward's moves. `wiring` has a sign for each loop.
    """

    def __init__(self, task: Task, model: Model, wanted_margin: float) -> None:
        self._task, self._model, self._wanted_margin = task, model, wanted_margin
        frequencies = frequencies_for(task, model)
        self._analysis = analysis = Analysis(task, model, frequencies)
        self._back = back = np.exp(-1j * frequencies)[:, None]
        self._late = back[..., None] ** task.rig.delay_ticks
        coming = analysis.target / self._late / back[..., None]
        terms = [np.broadcast_to(np.eye(analysis.tracked), coming.shape), coming]
        self._terms = np.concatenate([*terms, coming * (1 - back[..., None])], axis=1) * self._late
        rig = analysis.rig[:, : analysis.tracked]
        self._slow, self._brisk = rig[
            np.searchsorted(frequencies, np.array([0.05, 1]) / task.time_scale)
        ]

    def tune(self) -> tuple[Floats, Floats] | None:
        """The wiring and the point, or None if no PID is stable."""
        found = []
        for wirings in self._wirings():
            trials = [
                (wiring, self._descend(wiring, self._starts(wiring), 0)) for wiring in wirings
            ]
            wiring, (start, _) = min(trials, key=lambda each: each[1][1])
            found.append((wiring, *self._descend(wiring, [start], 250)))
        wiring, point, cost = min(found, key=lambda each: each[2])
        return (wiring, point) if np.isfinite(cost) else None

    def controller(self, wiring: Floats, point: Floats) -> bytes:
        return self._law(wiring, point).build(self._task, self._model, "pid")

    def _law(self, wiring: Floats, point: Floats) -> Law:
        delay_ticks, (actuators, tracked) = self._task.rig.delay_ticks, wiring.shape
        kp, ki, kd, smoothing = self._gains(wiring, point)
        weights = self._feedforward(self._feedback(wiring, point), point)[0]
        early = realise(self._task.reference_model, ahead=delay_ticks)
        orm, line, smooth, integral, wanted, y, r, *queue = signals(
            len(early.a), delay_ticks * tracked, tracked, actuators, actuators,
            len(self._model.c), tracked, *[actuators] * (1 + delay_ticks),
        )  # fmt: skip
        y, next_orm = y[:tracked], early.a @ orm + early.b @ r
        past = np.vstack([early.c @ orm, line])
        error = past[-tracked:] - y
        slope = smoothing * (error - smooth)
        # Back-calculation: the integral gives up what the limits cut off, over the integral time.
        unwinding = np.minimum(abs(ki).sum(axis=1) / (abs(kp).sum(axis=1) + 1e-300), 1.0)
        integral = integral + ki @ error + unwinding[:, None] * (queue[-1] - wanted)
        coming = early.c @ next_orm
        command = kp @ error + integral + kd @ slope
        command += weights @ np.vstack([r, coming, coming - early.c @ orm])
        update = [next_orm, past[:-tracked], smooth + slope, integral, command]
        seed = [at_rest(early) @ y, np.tile(y, (delay_ticks, 1)), 0 * y]
        seed += [queue[0] - weights @ np.vstack([y, y, 0 * y]), queue[0]]
        return Law(np.vstack(update), command, np.vstack(seed), [Curve.straight()] * actuators)

    def _wirings(self) -> list[list[Floats]]:
        """Pairings by the slow and by the brisk response, each with its likely signs."""
        pairings = set()
        for gain in (self._slow, self._brisk):
            relative = (gain * np.linalg.pinv(gain).T).real
            pairings.add(tuple(zip(*linear_sum_assignment(abs(relative - 1).T), strict=True)))
        groups = []
        for pairing in sorted(pairings):
            loops = np.zeros(self._slow.T.shape)
            for actuator, sensor in pairing:
                gain = self._slow[sensor, actuator]
                loops[actuator, sensor] = np.sign(gain.real - gain.imag)
            # An unstable or doubly integrating rig has the opposite sign at low frequency.
            flips = itertools.product((1, -1), repeat=len(loops)) if len(loops) < 3 else [1, -1]
            groups.append([(loops.T * flip).T for flip in flips])
        return groups

    def _starts(self, wiring: Floats) -> list[Floats]:
        unit = -np.log10(abs(self._brisk.T[wiring != 0]) + 1e-12)
        scale = np.log10(self._task.time_scale)
        penalty = 2 * (scale - unit.mean()) - 3
        return [
            np.concatenate(
                [kp, kp - scale - slow, kp + scale - lead, [max(scale - 1.5, -0.5), penalty]]
            )
            for kp in unit + np.array([[0.7], [0.0], [-1.0]])
            for slow, lead in ((0.3, 1.3), (0.7, 0.5))
        ]

    def _descend(self, wiring: Floats, starts: list[Floats], budget: int) -> tuple[Floats, float]:
        analysis = self._analysis

        def cost(point: Floats, to_beat: float) -> float:
            feedback = self._feedback(wiring, point)
            _, feedforward, sensitivity = self._feedforward(feedback, point)
            cost = analysis.score(feedback, feedforward, sensitivity).cost(self._task.most_activity)
            cost += fragility(disk_margin(sensitivity), self._wanted_margin)
            if cost < to_beat:
                controller = self._law(wiring, point).in_loop(self._task.rig.delay_ticks)
                return cost if analysis.is_stable(controller) else np.inf
            return np.inf

        axes = np.eye(len(starts[0]))
        loops = axes[:-2].reshape(3, -1, len(axes))
        directions = np.vstack([loops.sum(axis=0), axes[:-1], 3 * axes[-1]]) * 0.4
        return descend(cost, starts, directions, finest=0.1, budget=budget)

    def _gains(self, wiring: Floats, point: Floats) -> tuple[Floats, Floats, Floats, float]:
        gains = np.zeros((3, *wiring.shape))
        gains[:, wiring != 0] = 10 ** point[:-2].reshape(3, -1)
        kp, ki, kd = gains * wiring
        return kp, ki, kd, float(1 / (1 + 10 ** point[-2]))

    def _feedback(self, wiring: Floats, point: Floats) -> Spectrum:
        kp, ki, kd, smoothing = self._gains(wiring, point)
        back = self._back[..., None]
        slope = smoothing * (1 - back) / (1 - (1 - smoothing) * back)
        loops = -(kp + ki / (1 - back) + kd * slope) * self._late
        return np.asarray(loops @ np.eye(len(self._model.c))[: wiring.shape[1]])

    def _feedforward(self, feedback: Spectrum, point: Floats) -> tuple[Floats, Spectrum, Spectrum]:
        """Its weights by least squares, the whole response from r to v, and the sensitivity."""
        analysis = self._analysis
        sensitivity = analysis.sensitivity(feedback)
        through_loops = -feedback[..., : analysis.tracked] @ analysis.target
        # Errors and weighted moves are both `effect @ feedforward - goal`.
        moves = np.sqrt(10 ** point[-1] * analysis.change)[:, None, None] * sensitivity
        effect = np.concatenate([analysis.rig[:, : analysis.tracked] @ sensitivity, moves], axis=1)
        left = -effect @ through_loops
        left[:, : analysis.tracked] += analysis.target
        terms, adjoint = (
            self._terms * analysis.amplitude,
            effect.conj().mT * analysis.steps[:, None, None],
        )
        gram = np.tensordot(adjoint @ effect, terms.conj() @ terms.mT, (0, 0)).real
        wanted = (adjoint @ (left * analysis.amplitude) @ terms.conj().mT).sum(axis=0).real
        gram = gram.transpose(0, 2, 1, 3).reshape(wanted.size, wanted.size)
        weights = np.linalg.lstsq(gram, wanted.ravel(), rcond=1e-12)[0].reshape(wanted.shape)
        return weights, through_loops + weights @ self._terms, sensitivity
