"""From a user's trajectory to rows at the rig's rate."""

from looprig.streaming.options import add_trajectory_options
from looprig.streaming.trajectory import Trajectory, open_trajectory, read_trajectory

__all__ = ["Trajectory", "add_trajectory_options", "open_trajectory", "read_trajectory"]
