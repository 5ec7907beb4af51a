"""Finds a rig's channels among a table's columns."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from looprig.tables.grid import Column
from looprig.tables.units import is_unit
from looprig_protocol.errors import InputError, suggest

UNIT_SUFFIX = re.compile(r"(.+?)(?: in |[_/, ]+)([^_ ]+)")


def squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def find_column(name: str, columns: Sequence[Column], source: str) -> Column | None:
    """The closest spelling wins: the same, then in another case, then with a unit after it."""
    tests: list[Callable[[Column], bool]] = [
        lambda column: column.title == name,
        lambda column: column.name == name,
        lambda column: column.name.casefold() == name.casefold(),
        lambda column: squashed(name) in (squashed(column.name), squashed(column.title)),
    ]
    titled = [column for column in columns if squashed(column.title) or column.title == name]
    suffixed = [
        column._replace(name=parts[1], unit=parts[2])
        for column in titled
        if (parts := UNIT_SUFFIX.fullmatch(column.name)) and is_unit(parts[2])
    ]
    for candidates, test in [*((titled, test) for test in tests), (suffixed, tests[-1])]:
        found = list(filter(test, candidates))
        if len(found) > 1:
            numbers = " and ".join(str(column.position + 1) for column in found)
            raise InputError(
                f"In {source}, the columns {numbers} could each be {name!r}. Choose one by its "
                f"number, as in --map {name}={found[0].position + 1}."
            )
        if found:
            return found[0]
    return None


def column_called(name: str, columns: Sequence[Column], source: str) -> Column:
    """The column that an option names, by its title or its number."""
    if column := find_column(name, columns, source):
        return column
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    names = [column.name for column in columns[:40]]
    raise InputError(f"{source} has no column {name!r}: {suggest(name, names)}")


def match_channels(
    names: Sequence[str],
    columns: Sequence[Column],
    mapping: Sequence[tuple[str, str]],
    source: str,
) -> dict[str, Column]:
    """The channels that have a column. One that `mapping` has taken is no other channel's."""
    mapped: dict[str, Column] = {}
    for name, wanted in mapping:
        if name in mapped:
            raise InputError(f"--map names {name!r} twice. Give each channel one column.")
        if name in names:
            mapped[name] = column_called(wanted, columns, source)
        elif name != "time":
            raise InputError(
                f"In --map {name}={wanted}, the rig's channel comes first, and {name!r} is none "
                f"that is read here: {suggest(name, list(names))}"
            )
    # Channels that differ only in case, such as t and T, each need their exact title.
    taken = {column.position for column in mapped.values()}
    found = {}
    for name in names:
        free = [x for x in columns if x.position not in taken and x.name not in {*names} - {name}]
        if column := mapped.get(name) or find_column(name, free, source):
            found[name] = column
    return found


def no_column(
    name: str, columns: Sequence[Column], source: str, other_mend: str = ""
) -> InputError:
    listed = ", ".join(column.name[:30] for column in columns[:12]) or "none but the time"
    listed += " (it has no header)" if not any(column.title for column in columns) else ""
    return InputError(
        f"{source} has no column for {name!r}. Name one with --map {name}=COLUMN{other_mend}.\n"
        f"Its columns are: {listed}."
    )
