"""The contracts between the board, the daemon and the host tools."""
