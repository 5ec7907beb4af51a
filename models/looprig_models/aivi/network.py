"""The paper's networks: one tanh layer, here with whitened inputs and a linear path beside it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from looprig_models.runtime.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats]]
"""From a row of outputs for each sample to the loss and its gradient."""


@dataclass(frozen=True)
class Network:
    mean: Floats
    whitening: Floats
    first: Floats
    """From the whitened inputs and a 1 to the hidden layer."""
    last: Floats
    """From the hidden layer, the whitened inputs and a 1 to the outputs."""

    @classmethod
    def untrained(
        cls, inputs: Floats, hidden: int, outputs: int, generator: np.random.Generator
    ) -> "Network":
        variances, directions = np.linalg.eigh(np.cov(inputs.T))
        whitening = directions / np.sqrt(np.maximum(variances, 1e-9 * variances.max()))
        width = inputs.shape[1] + 1
        first = generator.normal(0, 0.5 / np.sqrt(width), (width, hidden))
        return cls(inputs.mean(axis=0), whitening, first, np.zeros((hidden + width, outputs)))

    def __call__(self, inputs: Any) -> Any:
        """For rows of samples, or for one signal of a controller's graph."""
        white, hidden = (inputs - self.mean) @ self.whitening, self.first.shape[1]
        bent = np.tanh(white @ self.first[:-1] + self.first[-1])
        return bent @ self.last[:hidden] + white @ self.last[hidden:-1] + self.last[-1]

    def slopes(self, inputs: Floats, columns: slice) -> tuple[Floats, Floats]:
        """The first output, and its gradient in some of the inputs."""
        white, hidden = self._whitened(inputs), self.first.shape[1]
        bent = np.tanh(white @ self.first.astype(np.float32))
        outer, skip = np.split(self.last[:, 0].astype(np.float32), [hidden])
        into_hidden = (self.whitening[columns] @ self.first[:-1] * outer).astype(np.float32)
        gradient = (1 - bent * bent) @ into_hidden.T + self.whitening[columns] @ skip[:-1]
        return bent @ outer + white @ skip, gradient

    def regressed(self, inputs: Floats, targets: Floats) -> "Network":
        """With the last layer solved by ridge regression."""
        white = self._whitened(inputs)
        features = np.hstack([np.tanh(white @ self.first), white])
        gram = features.T @ features + 1e-6 * len(inputs) * np.eye(len(self.last))
        return replace(self, last=np.linalg.solve(gram, features.T @ targets))

    def trained(self, inputs: Floats, loss: Loss, steps: int, decay: float = 0.0) -> "Network":
        """By full-batch L-BFGS, in single precision for speed. `decay` penalises the weights."""
        white, hidden = self._whitened(inputs), self.first.shape[1]

        def unpack(weights: Floats) -> tuple[Floats, Floats]:
            first, last = np.split(weights, [self.first.size])
            return first.reshape(self.first.shape), last.reshape(self.last.shape)

        def objective(weights: Floats) -> tuple[float, Floats]:
            # Decayed weights would end as denormal numbers, which are slow.
            first, last = unpack(weights.round(9).astype(np.float32))
            bent = np.tanh(white @ first)
            value, gradient = loss(bent @ last[:hidden] + white @ last[hidden:])
            gradient = gradient.astype(np.float32)
            inner = np.dot(gradient, last[:hidden].T) * (1 - bent * bent)
            parts = [white.T @ inner, bent.T @ gradient, white.T @ gradient]
            slope = np.concatenate([part.ravel() for part in parts], dtype=float)
            return value + decay * float(weights @ weights), slope + 2 * decay * weights

        start = np.append(self.first, self.last)
        options = {"maxiter": steps, "ftol": 0, "gtol": 0}
        first, last = unpack(
            minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        )
        return replace(self, first=first, last=last)

    def _whitened(self, inputs: Floats) -> Any:
        white = (inputs - self.mean) @ self.whitening
        return np.column_stack([white, np.ones(len(white))]).astype(np.float32)
