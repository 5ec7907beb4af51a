"""Learn a controller from logs of the rig.

`aivi` makes the tracked sensors follow the rig file's reference model, or one that it proposes.
A log is a recording, or any table with a time column and a column for each channel.

    looprig train aivi run.mcap -o aivi.onnx
    looprig train aivi monday.csv tuesday.xlsx --map heater=Q1 -o aivi.onnx
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.options import add_json, add_output, add_rig, add_seed
from looprig.cli.report import Report, say
from looprig.tables import add_table_options, read_log
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.rig import load_rig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=["aivi"])
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG")
    add_rig(parser)
    add_output(parser, "the .onnx file to write")
    add_seed(parser)
    parser.add_argument("--paper", action="store_true", help="the method as published")
    add_table_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> Report:
    output = arguments.output
    check_output(output, force=arguments.force)
    rig = load_rig(arguments.rig)
    # A log named twice would end up in both halves of the data, and vouch for itself.
    paths = {path.resolve(): path for path in arguments.logs}.values()
    logs = [read_log(path, rig, arguments) for path in paths]
    from looprig_models.aivi import train  # Slow to import, so bad input is refused first.

    trained = train(rig, logs, seed=arguments.seed, paper=arguments.paper, progress=say)
    write_atomically(output, trained.content)
    return Report(
        {"file": output, **trained.report.data()},
        f"{trained.report.text()}\nWrote {output}. Start it with `looprig load {output}`.",
    )
