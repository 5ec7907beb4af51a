"""Run the rig's daemon in the foreground.

It waits for the board, starts safe with the rig's last controller loaded, and records every
tick. Ctrl-C stops the rig and ends it.

    looprig daemon --rig motor.toml
"""

import logging
import os
from argparse import Namespace

from looprig.cli.options import add_rig
from looprig.simulator.stack import end_with_parent

add_arguments = add_rig
SYSLOG_LEVELS = {logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


def run(arguments: Namespace) -> None:
    from looprig_daemon.supervisor.supervisor import serve  # POSIX only.

    line = "%(asctime)s %(message)s"
    if "JOURNAL_STREAM" in os.environ and not os.isatty(2):
        # The journal adds the time itself, and reads a leading <n> as the priority.
        line = "<%(levelname)s>%(message)s"
        for level, priority in SYSLOG_LEVELS.items():
            logging.addLevelName(level, str(priority))
    logging.basicConfig(level=logging.INFO, format=line, datefmt="%H:%M:%S")
    os.umask(0o027)  # Recordings and controllers are no more public than the socket.
    end_with_parent()
    serve(arguments.rig)
