"""Recursive least squares on the deformation: what feedback had to add is fed forward next time."""

from typing import Any

import numpy as np

from looprig_models.graph import Tick
from looprig_models.rotational.observer import DEFORMATION, Observer


def seen_through(observer: Observer, tick: Tick, signals: Any) -> Any:
    """`signals` with the delay and the lag that the observer's deformation has."""
    delay = len(tick.pending)
    units = np.eye(3 + delay + 1)
    estimate = observer.corrected(observer.predicted(units[:3], units[3]), 0.0)
    rows = tick.state("filtered", seed=np.zeros((3 + delay, len(signals))))
    step = np.vstack([estimate, units[4:]])
    tick.store("filtered", step @ np.concatenate([rows, signals[None]]))
    return rows[DEFORMATION]


def update_weights(
    tick: Tick, weights: Any, features: Any, error: Any, variance: Any, forgetting: float
) -> None:
    """One step of least squares, for all axes at once.

    The covariance forgets towards its start, the identity. Plain exponential forgetting would
    blow up in the directions that the motion does not excite.
    """
    covariance = tick.learned("covariance", np.eye(len(features)))
    spread = covariance @ features
    gain = (spread / (variance + features @ spread))[:, None]
    tick.store("weights", weights + gain * error)
    growth = (covariance - covariance @ covariance) * forgetting
    tick.store("covariance", covariance + growth - gain * spread)
