"""The options that shape a trajectory."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import NamedTuple

from looprig.cli.options import named_number, number, positive
from looprig.streaming.resampling import SHAPES
from looprig.tables.options import add_table_options, given_options
from looprig_protocol.errors import InputError, suggest

PerChannel = Sequence[tuple[str | None, float]]
"""Values by tracked sensor; one with no name is for all that have a column."""


class Shaping(NamedTuple):
    scale: PerChannel = ()
    offset: PerChannel = ()
    hold: Sequence[str] = ()
    speed: float = 1.0
    repeat: float = 1
    between: str = "smooth"
    buffer: float = 2.0

    @classmethod
    def of(cls, arguments: Namespace | None) -> "Shaping":
        return cls(**given_options(arguments, cls._fields))


def add_trajectory_options(parser: ArgumentParser) -> None:
    """With those of `add_table_options`."""
    add = parser.add_argument_group("shaping the trajectory").add_argument
    for option, meaning in (("--scale", "multiply by X"), ("--offset", "then add X")):
        add(option, type=per_channel, action="append", metavar="[NAME=]X", help=meaning)
    add("--hold", action="append", metavar="NAME", help="keep this sensor where it is")
    add("--speed", type=positive, metavar="X", help="play X times as fast")
    add("--repeat", type=_laps, metavar="N|forever", help="play it N times in all")
    add("--between", choices=list(SHAPES), help="how to join the rows; default: smooth")
    add("--buffer", type=positive, metavar="SECONDS", help="a pipe's head start; default: 2")
    add_table_options(parser)


def per_channel(text: str) -> tuple[str | None, float]:
    return named_number(text) if "=" in text else (None, number(text))


def by_channel(values: PerChannel, names: Sequence[str], option: str) -> dict[str, float]:
    """A value with a name goes before one without."""
    check_names([name for name, _ in values if name], names, option)
    shared = {name: value for key, value in values if key is None for name in names}
    return shared | {name: value for name, value in values if name}


def check_names(given: Sequence[str], known: Sequence[str], option: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"{option} cannot apply to {name!r}: {suggest(name, list(known))}")


def _laps(text: str) -> float:
    if text == "forever":
        return math.inf
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is neither a whole number from 1 up nor `forever`")
    return int(text)
