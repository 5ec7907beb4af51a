"""Experiments on a live rig, from the first pulse to a validated controller."""
