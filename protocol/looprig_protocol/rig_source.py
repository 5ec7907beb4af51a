"""The rig file as text and plain TOML, for commands that must start fast."""

import tomllib
from pathlib import Path
from typing import Any

from looprig_protocol.errors import InputError

MAX_RIG_FILE_BYTES = 1_000_000


def read_rig_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_RIG_FILE_BYTES + 1)
        if len(content) > MAX_RIG_FILE_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no rig file. Check --rig.")
        return content.decode("utf-8-sig")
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
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{origin} is not valid TOML: {error}. Text needs straight quotes, and numbers a "
            "decimal point."
        ) from None


def read_rig_name(path: Path) -> str:
    name = parse_toml(read_rig_text(path), path).get("name")
    if not isinstance(name, str):
        raise InputError(f'{path} has no `name`. Add a first line such as name = "bench".')
    return name
