"""Validates a rig file, and rewords what is wrong in terms of its keys."""

import math
import os
import re
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig.rig import Rig
from looprig_protocol.rig_source import parse_toml, read_rig_text

_PLAIN_WORDS = {
    r"`float` [<>]= -?1\.79\d*e\+?308": "a finite number",
    r" \| null": "",
    r"`float \| array`": "a number or a list",
    "`float`": "a number",
    "`int`": "a whole number",
    r"`int \| str`": 'a pin such as 9 or "A0"',
    "`str`": "text in quotes",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a table",
    "`(date|time|datetime)`": "a date or a time",
    "^Expected": "expected",
    "^Number out of range": "the number is too large",
    "^Object missing required field (`.*`)": r"the key \1 is missing: add it",
}
CHANNELS = ("sensor", "actuator")
# Far beyond any unit's needs, and near enough to 1 that products of a few stay finite.
SMALLEST, LARGEST = 1e-40, 1e40


def load_rig(path: Path | str) -> Rig:
    path = Path(path)
    return parse_rig(read_rig_text(path), path)


def parse_rig(text: str, path: Path = Path("rig.toml")) -> Rig:
    """The rig that `text` describes. Files that it names are taken relative to `path`."""
    document = parse_toml(text, path)
    try:
        _check_sizes(document)
        _anchor_files(document, path.absolute().parent)
        return msgspec.convert(document, Rig)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explain(str(error), document)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _check_sizes(document: dict[str, Any]) -> None:
    waiting = list(document.items())
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(key, item) for item in value]
        elif isinstance(value, int | float) and (
            0 < abs(value) < SMALLEST or LARGEST < abs(value) < math.inf
        ):
            raise InputError(
                f"{key!r} holds a number of a size outside {SMALLEST:g} to {LARGEST:g}. Check its "
                "exponent, or choose another unit."
            )


def _anchor_files(document: dict[str, Any], folder: Path) -> None:
    """A port, and any `file.py:name`, must not depend on where a command is run."""
    for table in document.values():
        for key, value in table.items() if isinstance(table, dict) else ():
            if isinstance(value, str) and value and (key == "port" or ".py:" in value):
                table[key] = _anchored(key, value, folder)


def _anchored(key: str, name: str, folder: Path) -> str:
    if not name.isprintable():
        raise InputError(f"`{key}` is {name!r}, with a control character. Write a \\ as /.")
    if sys.platform == "win32" and re.fullmatch(r"COM\d+", name, re.IGNORECASE):
        return name
    # Unlike Path.expanduser, it lets the rig of another machine, with other users, be read.
    return str(folder / os.path.expanduser(name))  # noqa: PTH111


def _explain(complaint: str, document: dict[str, Any]) -> str:
    problem, *location = re.split(r" - at `\$([\w.\[\]]*)`\Z", complaint)
    steps = re.findall(r"\w+", "".join(location))
    if (expected := _type_at(steps)) is None:  # The words came from a key of the file's own.
        problem, steps, expected = complaint, [], inspect.type_info(Rig)
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)
    choice = re.fullmatch(r"Invalid enum value '(.*)'", problem, re.DOTALL)
    if unknown and isinstance(expected, inspect.StructType):
        keys = [field.encode_name for field in expected.fields]
        problem = f"unknown key {unknown[1]!r}: {suggest(unknown[1], keys)}"
        if steps and unknown[1] in Rig.__struct_encode_fields__:
            problem = f"{unknown[1]!r} belongs at the top of the file, before any table"
        elif homes := _tables_with(unknown[1]):
            problem += f" It is a key of {' and '.join(homes)}."
    elif choice and isinstance(expected, inspect.LiteralType):
        choices = [str(value) for value in expected.values]
        problem = f"{choice[1]!r} is not a choice: {suggest(choice[1], choices)}"
    elif steps == ["format"] and "<=" in problem:
        problem = "this release reads format 1 only: upgrade looprig"
    elif len(steps) == 1 and steps[0] in CHANNELS and "got `object`" in problem:
        problem = f"write its heading with double brackets, [[{steps[0]}]]"
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    place = _describe_place(steps, document)
    return f"{place}{problem}" + ("" if problem.endswith((".", "?")) else ".")


def _tables_with(key: str) -> list[str]:
    headings = []
    for name in Rig.__struct_encode_fields__:
        table = _type_at([name, "0"] if name in CHANNELS else [name])
        if isinstance(table, inspect.StructType) and key in table.cls.__struct_encode_fields__:
            headings.append(f"[[{name}]]" if name in CHANNELS else f"[{name}]")
    return headings


def _type_at(steps: list[str]) -> inspect.Type | None:
    found: inspect.Type | None = inspect.type_info(Rig)
    for step in steps:
        if isinstance(found, inspect.StructType):
            found = next((field.type for field in found.fields if field.encode_name == step), None)
        elif isinstance(found, inspect.ListType):
            found = found.item_type
        if isinstance(found, inspect.UnionType):
            found = found.types[0]
    return found


def _describe_place(steps: list[str], document: dict[str, Any]) -> str:
    if len(steps) > 1 and steps[0] in CHANNELS:
        table = document[steps[0]][int(steps[1])]
        name = table.get("name") if isinstance(table, dict) else None
        channel = f"{steps[0]} {name if name and isinstance(name, str) else int(steps[1]) + 1!r}"
        keys = ".".join(step for step in steps[2:] if not step.isdigit())
        return f"{channel}, `{keys}`: " if keys else f"{channel}: "
    keys = ".".join(step for step in steps if not step.isdigit())
    return f"`{keys}`: " if keys else ""
