"""The shipped Uno image, run in simavr. Importing this package alone is cheap."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from looprig.simulator.engine import Engine
    from looprig_protocol.rig import Rig


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("with --engine avr")
    group.add_argument(
        "--reset-on-open",
        action="store_true",
        help="as on a real Uno, opening the port starts the bootloader",
    )
    group.add_argument(
        "--blank", action="store_true", help="only the bootloader, to try `looprig flash` on"
    )
    group.add_argument(
        "--generic", action="store_true", help="run the port that uses only the Arduino API"
    )


def create_engine(rig: "Rig", arguments: Namespace) -> "Engine":
    from looprig.simulator.avr.engine import AvrEngine

    return AvrEngine(
        rig,
        reset_on_open=arguments.reset_on_open or arguments.blank,
        blank=arguments.blank,
        generic=arguments.generic,
        first_tick=arguments.first_tick,
        first_count=arguments.first_count,
    )
