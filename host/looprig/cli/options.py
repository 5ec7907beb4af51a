"""Options that many commands take, so that each means the same everywhere."""

import itertools
import math
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from looprig_protocol.errors import InputError

DEFAULT_RIG = Path("rig.toml")


def add_rig(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rig", type=Path, default=DEFAULT_RIG, metavar="FILE", help=f"default: {DEFAULT_RIG}"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_output(parser: ArgumentParser, help: str, default: str | None = None) -> None:
    """With no default, -o is required. Pair it with `check_output`."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        default=default,
        required=not default,
        help=help,
    )
    add_force(parser)


def add_optional_output(parser: ArgumentParser, help: str) -> None:
    """For a command that can name the file itself, as with `unused_name`."""
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=help)
    add_force(parser)


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that exists")


def unused_name(name: str, *, force: bool) -> Path:
    """plot.png, then plot-2.png: running a command again neither fails nor replaces anything."""
    first = Path(name)
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    return next(x for x in itertools.chain([first], numbered) if force or not x.exists())


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number, default=0, metavar="N", help="default: 0")


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a finite number; write it like 1.5")


def positive(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ArgumentTypeError(f"{text} must be above 0")
    return value


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def named_text(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"write {text!r} as NAME=VALUE, with no spaces around the =")
    return name.strip(), value.strip()


def by_name(pairs: list[tuple[str, float]]) -> dict[str, float]:
    values = dict(pairs)
    for name, value in pairs:
        if values[name] != value:
            raise InputError(f"{name} is given two values. Give it one.")
    return values


def named_number(text: str) -> tuple[str, float]:
    name, value = named_text(text)
    return name, number(value)
