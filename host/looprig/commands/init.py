"""Write a commented rig file to start from.

Every preset runs unedited on the simulated board.

    looprig init rc
    looprig init motor -o motor.toml
"""

import shlex
from argparse import ArgumentParser, Namespace

from looprig.cli.options import DEFAULT_RIG, add_json, add_output
from looprig.cli.report import Report
from looprig.presets import preset_names, preset_text
from looprig_protocol.files import check_output, write_atomically


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("preset", choices=preset_names())
    add_output(parser, f"default: {DEFAULT_RIG}", default=str(DEFAULT_RIG))
    add_json(parser)


def run(arguments: Namespace) -> Report:
    check_output(arguments.output, force=arguments.force)
    write_atomically(arguments.output, preset_text(arguments.preset).encode())
    rig = "" if arguments.output == DEFAULT_RIG else f" --rig {shlex.quote(str(arguments.output))}"
    text = (
        f"Wrote {arguments.output}. Try it with `looprig sim{rig}` and `looprig daemon{rig}`, "
        "each in a terminal of its own."
    )
    return Report({"file": arguments.output}, text)
