"""Arm the rig.

The board's fallback holds it where it is, and a loaded controller then takes over. After a
controller fault, this lets the controller try again.

    looprig arm --rig motor.toml
"""

from argparse import Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig.cli.status_text import mode_report, problems

add_arguments = add_daemon


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        client.arm()
        status = client.status()
    if status["mode"] == "fallback" and status["controller"] and not problems(status):
        # The board takes its first command a tick or two from now.
        controller = status["controller"]["name"]
        return Report(status, f"{status['name']}: armed, and {controller} takes over")
    return mode_report(status)
