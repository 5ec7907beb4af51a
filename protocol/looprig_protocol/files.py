"""Reading and writing users' files, with nothing lost and nothing replaced unasked."""

import contextlib
import os
from pathlib import Path

from looprig_protocol.errors import InputError

MAX_CONTROLLER_BYTES = 128 * 2**20


def read_controller_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONTROLLER_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the controller {path}: {error.strerror}.") from None
    if len(content) > MAX_CONTROLLER_BYTES:
        raise InputError(f"{path} is over 128 MB, the most that a controller may be.")
    return content


def write_atomically(path: Path, content: bytes) -> None:
    """A crash leaves the old content or the new, never a part."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _sync_folder(folder: Path) -> None:
    """Without it a power cut can undo the rename, and with it a stored stop or fault."""
    with contextlib.suppress(OSError):  # Windows and some network disks cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_output(path: Path, *, force: bool) -> None:
    """Refuse before the work starts, so that none of it is wasted."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"You may not write in the folder {path.parent}. Choose another.")
