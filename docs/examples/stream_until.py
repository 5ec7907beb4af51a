"""Streams an endless sine to the `rc` rig, and stops when a sensor has passed a threshold."""

import itertools

import numpy as np

from looprig import Client


def growing_sine(period_s):
    for start in itertools.count(step=100):
        t = period_s * np.arange(start, start + 100)
        y1 = np.tanh(t / 60) * np.sin(2 * np.pi * t / 30)
        yield np.column_stack([y1, np.zeros_like(t)])


with Client("rig.toml") as client:
    client.arm()
    try:
        for samples in client.stream(growing_sine(client.rig.period_s)):
            if (samples["y1"] > 0.5).any():
                print(f"y1 reached {samples['y1'].max():.2f} V")
                break
    finally:
        client.stop()
