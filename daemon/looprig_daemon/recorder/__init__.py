"""Writes every run to MCAP files."""
