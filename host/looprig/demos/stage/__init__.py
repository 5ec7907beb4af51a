"""What all demos share: a throw-away rig, the two runs on it, and their picture."""

from looprig.demos.stage.demo import Demo

__all__ = ["Demo"]
