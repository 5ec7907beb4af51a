"""Put every actuator at its safe value, at once.

It ends any trajectory, and returns when the board has confirmed.

    looprig stop
"""

from argparse import Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import mode_report

add_arguments = add_daemon


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.stop()
        return mode_report(client.status())
