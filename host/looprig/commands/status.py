"""Show the mode, the latest values, and anything that is wrong.

looprig status
looprig status --json
"""

from argparse import Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import status_text

add_arguments = add_daemon


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        status = client.status()
    return Report(status, status_text(status))
