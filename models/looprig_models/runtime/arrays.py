"""Arrays at the edges: from users, and as the bytes of stored state. Nothing is pickled."""

import base64
import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from looprig_protocol.errors import InputError

Floats = NDArray[np.float64]
FORMAT = 1
MAX_UNPACKED_BYTES = 2**30
TEXT_AT_A_TIME = 2**15


def pack_arrays(arrays: Mapping[str, NDArray[Any]], *, compress: bool = False) -> bytes:
    file = io.BytesIO()
    save = np.savez_compressed if compress else np.savez
    save(file, allow_pickle=False, format=FORMAT, **arrays)
    return file.getvalue()


def arrays_as_text(arrays: Mapping[str, NDArray[Any]]) -> str:
    return base64.b64encode(pack_arrays(arrays, compress=True)).decode()


def arrays_from_text(text: str) -> dict[str, Floats]:
    """In pieces, since one call would keep the interpreter from the loop for several ticks."""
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
