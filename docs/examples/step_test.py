"""Steps an actuator of the `rc` rig by hand, and reads off the gain and the time constant."""

import numpy as np

from looprig import Client

STEP = 0.2

with Client("rig.toml") as client:
    client.drive({"a2": 0.0}, seconds=10)  # Comes to rest first.
    run = client.drive({"a2": STEP}, seconds=10)

y = run["y2"]
rise = y[-20:].mean() - y[0]
print(f"gain: {rise / STEP:.2f} V for a unit of a2")
print(f"63 % of the rise after: {run.t[np.argmax((y - y[0]) / rise > 0.63)]:.1f} s")
