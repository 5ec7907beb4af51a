"""Validates a rig file, and rewords what is wrong in terms of its keys."""

import re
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
    "`float`": "a number",
    "`int`": "a whole number",
    r"`int \| str`": 'a pin such as 9 or "A0"',
    "`str`": "text in quotes",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a table",
    "^Expected": "expected",
    "^Object missing required field (`.*`)": r"the key \1 is missing: add it",
}


def load_rig(path: Path | str) -> Rig:
    path = Path(path)
    return parse_rig(read_rig_text(path), path)


def parse_rig(text: str, path: Path = Path("rig.toml")) -> Rig:
    """The rig that `text` describes. Files that it names are taken relative to `path`."""
    document = parse_toml(text, path)
    _anchor_files(document, path.absolute().parent)
    try:
        return msgspec.convert(document, Rig)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explain(str(error), document)}") from None


def _anchor_files(document: dict[str, Any], folder: Path) -> None:
    """A port, and any `file.py:name`, must not depend on where a command is run."""
    for table in document.values():
        for key, value in table.items() if isinstance(table, dict) else ():
            if isinstance(value, str) and value and (key == "port" or ".py:" in value):
                table[key] = str(folder / Path(value).expanduser())


def _explain(complaint: str, document: dict[str, Any]) -> str:
    problem, _, location = complaint.partition(" - at `$")
    steps = re.findall(r"\w+", location)
    expected = _type_at(steps)
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)
    choice = re.fullmatch(r"Invalid enum value '(.*)'", problem, re.DOTALL)
    if unknown and isinstance(expected, inspect.StructType):
        keys = [field.encode_name for field in expected.fields]
        problem = f"unknown key {unknown[1]!r}: {suggest(unknown[1], keys)}"
        if steps and unknown[1] in Rig.__struct_encode_fields__:
            problem = f"{unknown[1]!r} belongs at the top of the file, before any table"
    elif choice and isinstance(expected, inspect.LiteralType):
        choices = [str(value) for value in expected.values]
        problem = f"{choice[1]!r} is not a choice: {suggest(choice[1], choices)}"
    elif steps == ["format"]:
        problem = "this release reads format 1 only: upgrade looprig"
    elif steps in (["sensor"], ["actuator"]) and "got `object`" in problem:
        problem = f"write its heading with double brackets, [[{steps[0]}]]"
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    place = _describe_place(steps, document)
    return f"{place}{problem}" + ("" if problem.endswith((".", "?")) else ".")


def _type_at(steps: list[str]) -> inspect.Type:
    found = inspect.type_info(Rig)
    for step in steps:
        if isinstance(found, inspect.StructType):
            found = next(field.type for field in found.fields if field.encode_name == step)
        elif isinstance(found, inspect.ListType):
            found = found.item_type
        if isinstance(found, inspect.UnionType):
            found = found.types[0]
    return found


def _describe_place(steps: list[str], document: dict[str, Any]) -> str:
    if len(steps) > 1 and steps[0] in ("sensor", "actuator"):
        table = document[steps[0]][int(steps[1])]
        name = table.get("name") if isinstance(table, dict) else None
        channel = f"{steps[0]} {name!r}" if name else f"{steps[0]} {int(steps[1]) + 1}"
        keys = ".".join(step for step in steps[2:] if not step.isdigit())
        return f"{channel}, `{keys}`: " if keys else f"{channel}: "
    keys = ".".join(step for step in steps if not step.isdigit())
    return f"`{keys}`: " if keys else ""
