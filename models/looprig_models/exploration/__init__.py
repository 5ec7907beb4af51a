"""Experiments on a rig that nothing is known about: first gains, and then data to learn from."""
