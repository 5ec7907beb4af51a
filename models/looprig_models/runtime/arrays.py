"""Arrays at the edges: from users, and as the bytes of stored state. Nothing is pickled.

The loop's helper thread stores and restores state, so nothing here may hold the interpreter's
lock for long. `numpy.savez` and a whole `b64decode` would, for several ticks.
"""

import base64
import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from looprig_protocol.errors import InputError

Floats = NDArray[np.float64]
FORMAT = 1
MAX_UNPACKED_BYTES = 2**30
TEXT_AT_A_TIME = 2**15


def pack_arrays(arrays: Mapping[str, NDArray[Any]], *, compress: bool = False) -> bytes:
    file = io.BytesIO()
    write_arrays(file, arrays, compress=compress)
    return file.getvalue()


def write_arrays(
    file: Path | IO[bytes], arrays: Mapping[str, NDArray[Any]], *, compress: bool = False
) -> None:
    """As an .npz file."""
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    ) as npz:
        for name, values in {"format": np.array(FORMAT), **arrays}.items():
            array = np.asarray(values, order="C")
            with npz.open(f"{name}.npy", "w") as entry:
                npy.write_array_header_1_0(entry, npy.header_data_from_array_1_0(array))
                entry.write(array.reshape(-1).view(np.uint8).data)


def arrays_as_text(arrays: Mapping[str, NDArray[Any]]) -> str:
    return base64.b64encode(pack_arrays(arrays, compress=True)).decode()


def arrays_from_text(text: str) -> dict[str, Floats]:
    starts = range(0, len(text), TEXT_AT_A_TIME)
    try:
        parts = [base64.b64decode(text[start : start + TEXT_AT_A_TIME]) for start in starts]
    except ValueError as error:
        raise InputError(f"The stored state is damaged ({error}).") from None
    return unpack_arrays(b"".join(parts))


def unpack_arrays(content: bytes) -> dict[str, Floats]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError("The stored state is over 1 GB, the most that looprig reads.")
            arrays = dict(archive)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"The stored state is damaged ({error}).") from None
    if arrays.pop("format", None) != FORMAT:
        raise InputError("The stored state is from a newer release. Upgrade looprig.")
    return arrays


def as_rows(values: ArrayLike, name: str, channels: list[str]) -> Floats:
    """A user's array, checked to have a row for each tick and a column for each channel."""
    array = np.asarray(values, float)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or array.shape[1] != len(channels) or not len(array):
        raise InputError(
            f"`{name}` has shape {np.shape(values)}. Give it a row for each tick, and a column "
            f"for each of {', '.join(channels)}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"`{name}` holds NaN or infinity. Give it finite values.")
    return array
