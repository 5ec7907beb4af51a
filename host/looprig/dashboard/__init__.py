"""The rig in a browser: a server on the loopback address, and its page."""
