"""Make the daemon read its rig file again.

The rig must not be armed. If the file is wrong, the daemon goes on with the old one.

    looprig reload
"""

from argparse import Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import mode_report

add_arguments = add_daemon


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.reload()
        return mode_report(client.status())
