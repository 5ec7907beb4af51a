"""Adds fallback gains to a rig file, and changes nothing else in it."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import tomlkit

from looprig_protocol.errors import InputError
from looprig_protocol.files import write_atomically
from looprig_protocol.rig import Fallback


def check_writable(path: Path) -> None:
    if not all(os.access(each, os.W_OK) for each in (path, path.resolve().parent)):
        raise InputError(
            f"The fallback gains go into {path}, which you may not change. Run this as its owner."
        )


def write_gains(path: Path, loops: Sequence[Fallback | None]) -> None:
    path = path.resolve()
    content = path.read_bytes()
    document = tomlkit.parse(content.decode("utf-8-sig").replace("\r\n", "\n"))
    for actuator, loop in zip(document["actuator"], loops, strict=True):
        if loop:
            actuator["fallback"] = tomlkit.inline_table()
            actuator["fallback"].update({k: v for k, v in msgspec.to_builtins(loop).items() if v})
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in content else "\n")
    mode = path.stat().st_mode
    write_atomically(
        path, text.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")
    )
    path.chmod(mode)
