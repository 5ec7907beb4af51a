"""The options that settle what a file leaves open."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from looprig.cli.options import named_text, positive, whole_number

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
DECIMAL_MARKS = {"point": ".", "comma": ","}


class TableOptions(NamedTuple):
    map: Sequence[tuple[str, str]] = ()
    time: str | None = None
    time_unit: str | None = None
    row_rate: float | None = None
    dates: str | None = None
    decimal: str | None = None
    separator: str | None = None
    skip_lines: int = 0
    sheet: str | None = None
    encoding: str = "utf-8-sig"

    @classmethod
    def of(cls, arguments: Namespace | None) -> "TableOptions":
        return cls(**given_options(arguments, cls._fields))


def given_options(arguments: Namespace | None, names: Sequence[str]) -> dict[str, Any]:
    given = vars(arguments or Namespace())
    return {name: given[name] for name in names if given.get(name) is not None}


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a table (`looprig inspect` shows how)").add_argument
    add(
        "--map",
        type=named_text,
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help="the column that holds a channel of the rig, by its name or its number from 1",
    )
    add("--time", metavar="COLUMN", help="the column that holds the time")
    add("--time-unit", choices=["ns", "us", "ms", "s", "min", "h", "d"], help="the unit of time")
    add("--row-rate", type=positive, metavar="HZ", help="rows a second, in place of a time column")
    add("--dates", choices=["day-first", "month-first"], help="how to read 01/02/2024")
    add("--decimal", choices=list(DECIMAL_MARKS), help="the decimal mark")
    add("--separator", choices=list(SEPARATORS), help="what stands between the cells")
    add("--skip-lines", type=whole_number, metavar="N", help="ignore the first N lines")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", type=_encoding, metavar="NAME", help="default: UTF-8")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no text encoding; try utf-16 or cp1252") from None
    return codecs.lookup(name).name
