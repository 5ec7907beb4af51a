"""Inject a fault into a running simulator.

A fault is its kind, then key=value pairs, with commas between. Each takes `at`, the seconds of
simulated time until it begins, and `for`, how long it lasts.

    looprig inject freeze,for=0.6
    looprig inject drop,share=0.1,way=commands,for=10
    looprig inject stuck,sensor=y1 load,actuator=a2,value=0.1,at=5
"""

from argparse import ArgumentParser, Namespace

from looprig.cli.options import add_json, add_rig
from looprig.cli.report import Report
from looprig.simulator.faults import describe_faults
from looprig.simulator.injection import inject
from looprig_protocol.rig_source import read_rig_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"kinds:\n{describe_faults()}"
    parser.add_argument("faults", nargs="+", metavar="FAULT")
    add_rig(parser)
    add_json(parser)


def run(arguments: Namespace) -> Report:
    for fault in arguments.faults:
        inject(read_rig_name(arguments.rig), fault)
    return Report({"injected": arguments.faults}, "Injected.")
