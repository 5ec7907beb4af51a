"""A controller's state on its way from the loop to the supervisor.

It goes as bare bytes in a file, since the loop waits whenever its helper thread runs Python.
"""

from collections.abc import Mapping
from pathlib import Path

from looprig_models.runtime.arrays import Floats
from looprig_models.runtime.session import Shape, carve


def put_state(file: Path, arrays: Mapping[str, Floats]) -> dict[str, Shape]:
    """Returns the shapes that `take_state` needs."""
    with file.open("wb") as sink:
        sink.writelines(array.data for array in arrays.values())
    return {name: array.shape for name, array in arrays.items()}


def take_state(file: Path, shapes: Mapping[str, Shape]) -> dict[str, Floats]:
    whole, arrays = carve(shapes)
    with file.open("rb") as source:
        source.readinto(whole.data)
    file.unlink()
    return arrays
