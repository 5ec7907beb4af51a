"""Follows two sines on the `rc` rig, and saves a plot of how well it did."""

import matplotlib.pyplot as plt
import numpy as np

from looprig import Client

with Client("rig.toml") as client:
    t = np.arange(0, 40, client.rig.period_s)
    target = np.column_stack([np.sin(2 * np.pi * t / 40), 0.5 * np.sin(2 * np.pi * t / 20)])
    client.arm()
    run = client.run(target, then="safe")

print("mean square error:", run.mse)
plt.plot(run.t, run.tracked, label=run.rig.tracked_names)
plt.plot(run.t, run.target, "k:")
plt.xlabel("time (s)")
plt.legend()
plt.savefig("track.png")
