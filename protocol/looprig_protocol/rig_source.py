"""The rig file as text and plain TOML, for commands that must start fast."""

import re
import tomllib
from pathlib import Path
from typing import Any

from looprig_protocol.errors import InputError

MAX_RIG_FILE_CHARACTERS = 1_000_000
# What a line that is no TOML usually has wrong with it. The first that matches is named.
_SLIPS = {
    "[\u00a0\u2007\u2009\u200b\u202f\ufeff]": "It has a no-break or invisible space: type it anew.",
    "[\u2018-\u201e]": "Text needs straight quotes.",
    "[\u2212\u2013]": "A minus sign is a plain -.",
    r"^```": "Remove that line.",
    r'"[^"]*\\': "Write a \\ in a path as /.",
    r"=\s*-?\d+,\d+\s*$": "A number needs a decimal point.",
    r"[=,\[]\s*-?\.\d|\d\.(?!\d)": "A number needs a digit on each side of its point.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in small letters.",
    r"=\s*-?[\d.]+\s*[A-DF-Za-df-z%]": "A number has no unit after it.",
    r"=\s*(?!true|false|inf|nan)[A-Za-z/]": "Text needs quotes.",
    r"^[\w.]+\s*:": "Write key = value.",
}


def read_rig_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_RIG_FILE_CHARACTERS + 1)
        if len(text) > MAX_RIG_FILE_CHARACTERS:
            raise InputError(f"{path} is over 1 MB, so it is no rig file. Check --rig.")
        return text
    except FileNotFoundError:
        raise InputError(
            f"There is no rig file {path}. Name yours with --rig, or write one with "
            f"`looprig init rc -o {path}`."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read the rig file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        complaint = str(error)[:200]
        raise InputError(
            f"{origin} is not valid TOML: {complaint}.{_mend(text, complaint)}"
        ) from None


def _mend(text: str, complaint: str) -> str:
    lines = text.split("\n")
    number = re.search(r"\(at line (\d+), column \d+\)$", complaint)
    line = lines[int(number[1]) - 1 if number else -1].partition("#")[0].strip(" \t")[:80]
    if complaint.startswith("Cannot"):
        mend = "It is there twice; each sensor and actuator needs its own heading in [[ ]]."
    else:
        mend = next((words for slip, words in _SLIPS.items() if re.search(slip, line)), "")
    return f"\nThe line is {line!r}. {mend}".rstrip() if line else ""


def read_rig_name(path: Path) -> str:
    name = parse_toml(read_rig_text(path), path).get("name")
    if not isinstance(name, str):
        raise InputError(f'{path} needs a `name` in quotes, before any table: name = "bench".')
    return name
