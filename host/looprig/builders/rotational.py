"""Adaptive control of a second-order rig, from a model, a log or a rough inertia.

The rig file's [rotational] table gives the model and its grid.

    looprig build rotational -o rotational.onnx
    looprig build rotational --log run.csv -o rotational.onnx
    looprig build rotational --paper --learn -o published.onnx
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.tables import add_table_options, read_log
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--log", type=Path, metavar="FILE", help="fill the grid from this log")
    parser.add_argument(
        "--no-adapt", dest="adaptive", action="store_false", help="keep to the nominal model"
    )
    parser.add_argument(
        "--learn", action="store_true", help="with --paper: refresh the grid step by step"
    )
    add_table_options(parser)


def build(rig: Rig, arguments: Namespace) -> bytes:
    from looprig_models.rotational import build_published, build_rotational

    if arguments.learn and not arguments.paper:
        raise InputError("--learn goes with --paper. The default controller learns without it.")
    log = read_log(arguments.log, rig, arguments) if arguments.log else None
    if arguments.paper:
        return build_published(rig, log=log, adaptive=arguments.adaptive, learning=arguments.learn)
    return build_rotational(rig, log=log, adaptive=arguments.adaptive)
