"""A wiggle that finds the Jacobian. The text has none, and a Jacobian of zero never moves."""

import math
from typing import Any

import numpy as np

from looprig_models.adaptive.design import Design
from looprig_models.graph import Tick

# Slow, so that a late camera still sees it in the right direction.
PROBE_HZ = (1.2, 2.4)
FULL_AT_ERROR = 0.05
FULL_AT_DOUBT = 0.05


def probing_speed(tick: Tick, design: Design, doubt: Any, error: Any) -> Any:
    """Up to 1 rad/s at each joint's own frequency, while it is in doubt and off target."""
    phase = tick.state("probe_phase", seed=np.zeros(design.joints))
    hertz = np.linspace(*PROBE_HZ, design.joints, endpoint=False)
    tick.store("probe_phase", phase + math.tau * design.period_s * hertz)
    need = np.clip(design.size_squared(error) / FULL_AT_ERROR**2, 0, 1)
    return need * np.clip(doubt / FULL_AT_DOUBT, 0, 1) * np.sin(phase)
