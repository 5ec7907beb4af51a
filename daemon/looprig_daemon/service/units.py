"""The text of the unit files. Whatever a user's paths hold, systemd takes them as text."""

import re
from importlib.resources import files
from pathlib import Path

from looprig_protocol.errors import InputError

HEADER = "# Written by `looprig service install`. Make your own changes with `systemctl edit`.\n"
RULE_NAME = "70-looprig.rules"


def template(system: bool) -> str:
    """A user's systemd cannot change accounts or mounts, so its unit has less to it."""
    confinement = "\n" + _shipped("system.conf") if system else ""
    target = "multi-user.target" if system else "default.target"
    return f"{HEADER}{_shipped('looprig@.service')}{confinement}\n[Install]\nWantedBy={target}\n"


def udev_rule() -> str:
    return _plain_header() + _shipped(RULE_NAME)


def accounts() -> str:
    return _plain_header() + _shipped("looprig.sysusers")


def is_ours(text: str) -> bool:
    return text.startswith(_plain_header().rstrip())


def rig_argument(rig: Path) -> str:
    return "--rig " + _quoted(str(rig)).replace("$", "$$")


def drop_in(python: Path, rig: Path, settings: list[str]) -> str:
    # systemd refuses these in a program's path, or expands them in argv[0] alone.
    if re.search(r"""["'\\]|\$[${]""", str(python)):
        raise InputError(f"systemd cannot run {python}. Install looprig under a plainer path.")
    start = f"ExecStart={_quoted(str(python))} -P -m looprig daemon {rig_argument(rig)}"
    return HEADER + "\n".join(["[Service]", start, *settings, ""])


def environment(name: str, value: str) -> str:
    return f"Environment={_quoted(f'{name}={value}')}"


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise InputError(f"The path {text!r} holds a control character. Rename it.")
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


def _plain_header() -> str:
    return HEADER.partition(" Make")[0] + "\n"


def _shipped(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
