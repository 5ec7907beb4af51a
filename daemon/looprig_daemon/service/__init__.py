"""The files that make a daemon a systemd service."""
