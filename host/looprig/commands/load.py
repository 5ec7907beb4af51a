"""Load a controller, which takes over once the rig is armed.

It is checked first, and the running one is untouched if it is refused. A shadow runs beside the
active controller and moves nothing; `looprig status` shows how they differ.

    looprig load aivi.onnx
    looprig load candidate.onnx --shadow
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import Report
from looprig_protocol.status import is_armed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.onnx")
    parser.add_argument("--shadow", action="store_true", help="compare it, without actuating")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        loaded = client.load(arguments.file, shadow=arguments.shadow)
        armed = is_armed(client.status())
    outcome = "It has taken over." if armed else "It takes over on `looprig arm`."
    if arguments.shadow:
        outcome = "`looprig status` shows how it differs."
    return Report({"controller": loaded}, f"Loaded {loaded['name']} ({loaded['kind']}). {outcome}")
