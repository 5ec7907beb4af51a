"""Asks the operating system to keep a thread on time, and says plainly what it refused."""

import ctypes
import os
import resource
import sys

LOOP_PRIORITY = 60
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def raise_priority(priority: int) -> bool:
    """For the calling thread."""
    if sys.platform != "linux":
        return False
    try:
        policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        os.sched_setscheduler(0, policy, os.sched_param(priority))
    except OSError:
        return False
    return True


def lock_memory() -> bool:
    # Under a finite limit, locking future pages would turn a later allocation into a crash.
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    if sys.platform != "linux" or not (unlimited or os.geteuid() == 0):
        return False
    return bool(ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT) == 0)
