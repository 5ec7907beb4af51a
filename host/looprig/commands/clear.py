"""Clear a fault, which leaves the rig safe.

Look at the cause in `looprig status` first.

    looprig clear
"""

from argparse import Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import mode_report

add_arguments = add_daemon


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.clear()
        return mode_report(client.status())
