"""Write a controller that needs no log.

looprig build pid -o pid.onnx
looprig build rotational -o rotational.onnx
looprig build adaptive -o adaptive.onnx
"""

import importlib
import pkgutil
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from looprig import builders
from looprig.cli.options import add_json, add_output, add_rig
from looprig.cli.report import Report
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.rig import load_rig


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    for module in pkgutil.iter_modules(builders.__path__):
        builder = importlib.import_module(f"{builders.__name__}.{module.name}")
        kind = kinds.add_parser(
            module.name,
            help=(builder.__doc__ or "").partition("\n")[0],
            description=builder.__doc__,
            formatter_class=RawDescriptionHelpFormatter,
        )
        add_rig(kind)
        add_output(kind, "the .onnx file to write")
        kind.add_argument("--paper", action="store_true", help="the method as published")
        add_json(kind)
        builder.add_arguments(kind)
        kind.set_defaults(build=builder.build)


def run(arguments: Namespace) -> Report:
    check_output(arguments.output, force=arguments.force)
    content = arguments.build(load_rig(arguments.rig), arguments)
    write_atomically(arguments.output, content)
    return Report(
        {"file": arguments.output, "kind": arguments.kind, "bytes": len(content)},
        f"Wrote {arguments.output}. Start it with `looprig load {arguments.output}`.",
    )
