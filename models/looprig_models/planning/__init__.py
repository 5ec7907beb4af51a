"""From the trajectory that is wanted to the reference that gives it."""
