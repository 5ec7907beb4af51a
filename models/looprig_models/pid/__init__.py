"""The PID controller that runs on the host."""

from looprig_models.pid.law import build_pid

__all__ = ["build_pid"]
