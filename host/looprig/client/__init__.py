"""Commanding a daemon from Python."""
