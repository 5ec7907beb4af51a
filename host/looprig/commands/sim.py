"""Run a simulated board, wired to the rig file's plant, at the rig file's port.

It runs until Ctrl-C.

    looprig sim
    looprig sim --trace truth.csv
    looprig sim --lock-step
    looprig sim --camera 30 --camera-delay 0.06
    looprig sim --usb uno --fault freeze,at=30,for=0.6
"""

import contextlib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TextIO

from looprig.cli.options import add_rig, add_seed, whole_number
from looprig.cli.report import say
from looprig.simulator import avr
from looprig.simulator.bench import Bench
from looprig.simulator.camera_feed import add_camera_options, camera_feed
from looprig.simulator.device import Device
from looprig.simulator.engine import Engine
from looprig.simulator.faults import USB_BRIDGES, parse_fault
from looprig.simulator.injection import accepting_faults
from looprig.simulator.native import NativeEngine
from looprig.simulator.stack import end_with_parent
from looprig.simulator.terminal import Terminal
from looprig_daemon import cores, realtime
from looprig_models.plants import load_plant
from looprig_protocol.errors import InputError
from looprig_protocol.rig import load_rig


def add_arguments(parser: ArgumentParser) -> None:
    add_rig(parser)
    parser.add_argument(
        "--engine",
        choices=["native", "avr"],
        default="native",
        help="avr runs the Uno's image in simavr",
    )
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write the board's truth as CSV")
    parser.add_argument(
        "--lock-step", action="store_true", help="run as fast as the daemon asks, repeatably"
    )
    parser.add_argument("--usb", choices=list(USB_BRIDGES), help="deliver in this bridge's bursts")
    parser.add_argument(
        "--fault", action="append", default=[], help="as for `looprig inject`; may be repeated"
    )
    parser.add_argument(
        "--first-tick", type=whole_number, default=0, metavar="N", help="it wraps at 2**32"
    )
    parser.add_argument(
        "--first-count", type=int, default=0, metavar="N", help="of encoders; it wraps at 2**31"
    )
    add_camera_options(parser)
    add_seed(parser)
    avr.add_arguments(parser)


def run(arguments: Namespace) -> None:
    rig = load_rig(arguments.rig)
    port = Path(rig.require_board().port)
    plant = load_plant(rig)
    if arguments.engine == "avr":
        engine: Engine = avr.create_engine(rig, arguments)
    else:
        engine = NativeEngine(len(rig.actuators), arguments.first_tick)
    faults = [parse_fault(text, rig) for text in arguments.fault]
    end_with_parent()
    with contextlib.ExitStack() as resources, contextlib.suppress(KeyboardInterrupt):
        terminal = resources.enter_context(contextlib.closing(Terminal(port)))
        trace = arguments.trace and resources.enter_context(_open_trace(arguments.trace))
        bench = Bench(rig, engine, plant, arguments.seed, trace, arguments.first_count)
        device = Device(bench, terminal, arguments.seed)
        for fault in faults + ([USB_BRIDGES[arguments.usb]] if arguments.usb else []):
            device.inject(fault)
        resources.enter_context(
            accepting_faults(rig.name, lambda text: device.inject(parse_fault(text, rig)))
        )
        resources.enter_context(camera_feed(bench, arguments))
        say(f"The simulated board is at {terminal.link}. Ctrl-C ends it.")
        if arguments.lock_step:
            if arguments.engine == "native":
                # Linux would put it on the loop's core, where the two cannot overlap.
                cores.keep_to_background_cores()
            device.run_lock_step()
        else:
            # A real board is never held up by this computer's other work.
            realtime.raise_priority(realtime.LOOP_PRIORITY - 1)
            device.run_paced()


def _open_trace(path: Path) -> TextIO:
    """An earlier trace is replaced, and nothing else."""
    if path.is_file():
        with path.open("rb") as file:
            if not b"t,mode,".startswith(file.read(7)):
                raise InputError(f"{path} exists, and is no trace. Choose another name.")
    return path.open("w", buffering=1, encoding="utf-8")
