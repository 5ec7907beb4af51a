"""Build the firmware, upload it, and check that it answers.

The board's model, port and baud rate come from the rig file. Without one, or if its port is not
there, it takes the only board that is plugged in. A daemon lets go of the port meanwhile.

    looprig flash
    looprig flash --board nano --old-bootloader
    looprig flash --board mega --port /dev/ttyACM1
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from looprig.cli.options import add_json, add_rig
from looprig.cli.report import Report, say
from looprig_protocol.errors import InputError, LooprigError

if TYPE_CHECKING:
    from looprig_protocol.rig import Rig

MODELS = ("uno", "nano", "mega", "leonardo", "pico", "esp32", "teensy40")
USUAL_RIG = Path("rig.toml")


def add_arguments(parser: ArgumentParser) -> None:
    add_rig(parser)
    parser.add_argument("--board", choices=MODELS, help="default: the rig file's `board.model`")
    parser.add_argument("--port", type=Path, help="default: the rig file's `board.port`")
    parser.add_argument("--old-bootloader", action="store_true", help="as many Nano clones have")
    parser.add_argument(
        "--registry",
        action="store_true",
        help="download PlatformIO's AVR toolchain, even if the distribution's is installed",
    )
    add_json(parser)


def run(arguments: Namespace) -> Report:
    from looprig.flashing.project import Project
    from looprig.flashing.toolchain import has_system_toolchain
    from looprig.flashing.upload import daemon_detached, handshake, upload
    from looprig_protocol.rig import load_rig
    from looprig_protocol.rig.board import USUAL_BAUD
    from looprig_protocol.serial.boards import BOARDS
    from looprig_protocol.serial.budget import check_budgets
    from looprig_protocol.serial.messages import PROTOCOL_VERSION

    rig = load_rig(arguments.rig) if arguments.rig != USUAL_RIG or USUAL_RIG.exists() else None
    if rig:
        check_budgets(rig)
    port = _choose_port(arguments, rig)
    model = _choose_model(arguments, rig, port)
    baud = rig.board.baud if rig and rig.board else USUAL_BAUD
    environment = "nano_old_bootloader" if arguments.old_bootloader else model
    offline = BOARDS[model].is_avr and has_system_toolchain() and not arguments.registry
    project = Project(baud, offline)
    say(f"Building the firmware for the {model}.")
    if offline:
        project.image(environment)
    else:
        project.build(environment)
    with daemon_detached(arguments.rig if rig else None):
        say(f"Uploading it to {port}.")
        upload(project, environment, port, baud)
        welcome = handshake(port, baud)
    if (welcome.version, welcome.model) != (PROTOCOL_VERSION, BOARDS[model].firmware):
        raise LooprigError(f"The board on {port} still runs other firmware. Flash it again.")
    return Report(
        {"board": model, "port": str(port), "baud": baud, "protocol_version": welcome.version},
        f"The {model} on {port} runs looprig's firmware, and answers at {baud} baud.",
    )


def _choose_port(arguments: Namespace, rig: "Rig | None") -> Path:
    from looprig.flashing.ports import check_usable, only_port

    port: Path | None = arguments.port
    named = Path(rig.board.port) if rig and rig.board else None
    # A rig that names a real device means that one; another board may belong to another rig.
    if port is None and named and (named.exists() or named.is_relative_to("/dev")):
        port = named
    if port is None:
        port = only_port()
        if named:
            say(f"{named} does not exist, so this takes {port}. Make that your `board.port`.")
    check_usable(port)
    return port.absolute()


def _choose_model(arguments: Namespace, rig: "Rig | None", port: Path) -> str:
    from looprig.flashing.ports import model_on

    plugged = model_on(port)
    named = rig.board.model if rig and rig.board and rig.board.model in MODELS else None
    model: str | None = arguments.board or named or plugged
    if model is None:
        raise InputError(f"Say which board is on {port}: --board {'|'.join(MODELS)}.")
    if plugged not in (None, model) and not arguments.board:
        raise InputError(f"The board on {port} is a {plugged}. Make that your `board.model`.")
    if arguments.old_bootloader and model != "nano":
        raise InputError(f"--old-bootloader is for a nano, and this is a {model}. Leave it out.")
    return model
