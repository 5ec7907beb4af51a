"""Objects that a rig file names as `file.py:name`."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from looprig_protocol.errors import InputError, suggest


def names_user_code(text: str) -> bool:
    return ".py:" in text


def load_user_object(location: str) -> Any:
    """Runs the file, as importing it would."""
    file, _, name = location.rpartition(":")
    if not names_user_code(location):
        raise InputError(f"Write {location!r} as file.py:name.")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}. Give its path from the rig file's folder.")
    spec = importlib.util.spec_from_file_location(f"looprig_user_{Path(file).stem}", file)
    assert spec and spec.loader
    # Dataclasses look their module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"{file} cannot be run: {type(error).__name__}: {error}") from None
    if not hasattr(module, name):
        known = [each for each in vars(module) if not each.startswith("_")]
        raise InputError(f"{file} has no {name!r}: {suggest(name, known)}")
    return getattr(module, name)


def is_control_system(value: object) -> bool:
    """Whoever made one has imported python-control, which is optional and slow to import."""
    control = sys.modules.get("control")
    return control is not None and isinstance(value, control.InputOutputSystem)
