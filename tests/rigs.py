"""Rig files for tests and benchmarks."""

import os

import pytest
import tomlkit

from looprig.presets import preset_text
from looprig_protocol.rig import parse_rig


def edited_preset(name, edit=None):
    """`edit` maps dotted keys, such as "sensor.0.limits", to values. None removes a key."""
    document = tomlkit.parse(preset_text(name)).unwrap()
    for key, value in (edit or {}).items():
        *parents, last = key.split(".")
        table = document
        for step in parents:
            table = table[int(step)] if step.isdigit() else table.setdefault(step, {})
        if value is None:
            table.pop(last, None)
        else:
            table[last] = value
    return tomlkit.dumps(document)


def preset_rig(name, edit=None):
    return parse_rig(edited_preset(name, edit))


def write_preset(name, path, edit=None):
    path.write_text(edited_preset(name, edit))
    return path


def require(present, command):
    """Skips a test whose system packages are missing. Under CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs: {command}")
