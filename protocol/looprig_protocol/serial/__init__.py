"""The serial protocol between the daemon and the board."""
