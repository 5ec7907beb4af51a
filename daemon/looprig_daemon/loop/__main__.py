"""Starts the loop process. It takes the supervisor's descriptor, and the rig's name for `ps`."""

import gc
import os
import socket
import sys
from pathlib import Path

import msgspec

from looprig_daemon import cores, realtime
from looprig_daemon.channel import Channel
from looprig_daemon.loop.loop import Loop
from looprig_daemon.worker import Worker
from looprig_protocol.rig import parse_rig

# The longest that the worker thread may keep the interpreter from the loop.
SWITCH_INTERVAL_S = 50e-6


def main() -> None:
    setup = msgspec.json.decode(sys.stdin.buffer.read())
    rig = parse_rig(setup["rig_text"], Path(setup["rig_path"]))
    channel = Channel(socket.socket(fileno=int(sys.argv[1])))
    # With any real-time priority, its long jobs would shut out the kernel's serial thread.
    worker = Worker(cores.keep_to_background_cores)
    loop = Loop(rig, channel, worker, setup["if_armed"])

    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.collect()
    gc.freeze()
    granted = {
        "priority": realtime.raise_priority(realtime.LOOP_PRIORITY),
        "locked_memory": realtime.lock_memory(),
    }
    if granted["priority"]:  # Without it, the loop must be free to dodge other programs.
        cores.keep_to_loop_cores()
    channel.send("started", granted)
    loop.run()
    # The worker may be deep in a job that no one wants now, and the port must be free at once.
    os._exit(0)


main()
