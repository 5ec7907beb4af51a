"""A linear loop's score and robustness, from its frequency response. It takes a millisecond."""

import numpy as np

from looprig_models.aivi.search import barrier
from looprig_models.aivi.task import LOAD, Score, Task, frequency_response
from looprig_models.identification import Model
from looprig_models.identification.state_space import Spectrum, StateSpace, signals
from looprig_models.runtime.arrays import Floats

FREQUENCIES = 140
MARGINAL = 1 + 2e-6
"""Loads and drifts are modes at exactly 1, to which rounding adds."""


def frequencies_for(task: Task, model: Model) -> Floats:
    """Dense enough for the dead time's ripple and for each resonance."""
    poles = np.log(np.linalg.eigvals(model.a).astype(complex) + 1e-9)
    sharp = poles[poles.imag > 5 * abs(poles.real)]
    near = sharp.imag[:, None] + np.outer(abs(sharp.real) + 1e-5, np.linspace(-3, 3, 12))
    wide = np.geomspace(0.002 / task.time_scale, np.pi, FREQUENCIES)
    return np.unique(np.concatenate([wide, np.linspace(0.05, np.pi, 30), near[near < np.pi]]))


class Analysis:
    """One model under the task."""

    def __init__(self, task: Task, model: Model, frequencies: Floats) -> None:
        self.model, self.tracked = model, len(task.reference_model)
        actuators = model.b.shape[1]
        response = model.system.response(frequencies)
        self.rig = response[..., :actuators]
        self._noise = response[..., actuators:] @ np.linalg.cholesky(model.covariance)
        self.target = frequency_response(task.reference_model, frequencies)[:, None] * np.eye(
            self.tracked
        )
        edges = np.concatenate([[0.0], (frequencies[1:] + frequencies[:-1]) / 2, [np.pi]])
        self._band = np.diff(edges) / np.pi
        self.change = 4 * np.sin(frequencies / 2) ** 2
        """The power gain of taking a difference."""
        # Levels drawn evenly from -1 to 1, each held for a while.
        self.steps = self._band * (2 / 3) / (task.hold * (self.change + task.hold**-2.0))
        self.amplitude = task.amplitude

    def sensitivity(self, feedback: Spectrum) -> Spectrum:
        """At the actuators. `feedback` is from y to v."""
        return np.asarray(np.linalg.inv(np.eye(self.rig.shape[2]) - feedback @ self.rig))

    def score(self, feedback: Spectrum, feedforward: Spectrum, sensitivity: Spectrum) -> Score:
        rig = self.rig[:, : self.tracked]
        following = sensitivity @ feedforward * self.amplitude
        jitter = sensitivity @ (feedback @ self._noise)
        error = self.steps @ _power(rig @ following - self.target * self.amplitude)
        error += self._band @ _power(rig @ jitter + self._noise[:, : self.tracked])
        load_error = LOAD**2 * self.steps @ _power(rig @ sensitivity)
        moves = (self.change * self.steps) @ _power(following)
        moves += (self.change * self._band) @ _power(jitter)
        return Score(error.sum(), error.sum() + load_error.sum(), np.sqrt(moves))

    def is_stable(self, controller: StateSpace) -> bool:
        model = self.model
        x, state = signals(len(model.a), len(controller.a))
        y, sensors = model.c @ x, len(model.c)
        v = controller.c @ state + controller.d[:, :sensors] @ y
        loop = np.vstack(
            [model.a @ x + model.b @ v, controller.a @ state + controller.b[:, :sensors] @ y]
        )
        return is_settling(loop)


def is_settling(a: Floats) -> bool:
    return bool(np.isfinite(a).all() and abs(np.linalg.eigvals(a)).max() < MARGINAL)


def disk_margin(sensitivity: Spectrum) -> float:
    """Every actuator's gain may change at once, by a factor up to (2 + this) / (2 - this).

    The largest singular value bounds the structured one, whatever each actuator's scale. Scales
    that balance the rows against the columns make that exact for two actuators.
    """
    identity = np.eye(sensitivity.shape[1])
    balanced = sensitivity - identity / 2
    for _ in range(len(identity) - 1):
        coupling = abs(balanced * (1 - identity)) ** 2 + 1e-24
        scales = (coupling.sum(axis=1) / coupling.sum(axis=2)) ** (1 / 8)
        balanced = balanced * scales[:, :, None] / scales[:, None]
    return float(np.linalg.eigvalsh(balanced @ balanced.conj().mT).max() ** -0.5)


def reaction_ticks(sensitivity: Spectrum, frequencies: Floats) -> float:
    """One over the frequency up to which the loop rejects a load."""
    passed = _power(sensitivity).sum(axis=1) > 0.5
    return float(1 / frequencies[np.argmax(passed)])


def fragility(margin: float, wanted: float, rounding: float = 0.0) -> float:
    """A cost and not a bar, since an unstable rig may leave no controller that margin."""
    return 15 * barrier(wanted / margin, rounding)


def _power(response: Spectrum) -> Floats:
    """Of each output, at each frequency."""
    return np.asarray((response.real**2 + response.imag**2).sum(axis=2))
