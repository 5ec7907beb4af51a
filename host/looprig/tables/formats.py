"""Opens a file by what it holds, whatever its name ends in."""

import contextlib
import datetime
import itertools
import sys
import warnings
from collections.abc import Iterator
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from looprig.cli.report import say
from looprig.tables.grid import MAX_COLUMNS, Column, Grid, blocks_of
from looprig.tables.options import TableOptions
from looprig.tables.text.lines import pieces_of
from looprig.tables.text.rows import read_text
from looprig_protocol.errors import InputError, suggest

MAX_FILE_BYTES = 2 * 10**9
MAX_WORKBOOK_BYTES = 500 * 10**6
STANDARD_INPUT = Path("-")
MCAP_START, NPY_START, ZIP_START = b"\x89MCAP", b"\x93NUMPY", b"PK\x03\x04"
SHEET_ROWS = 2000
OTHER_KINDS = {
    ".toml": "a rig file, which goes after --rig",
    ".onnx": "a controller, which is for `looprig load`",
    ".npz": "an archive of arrays",
    ".mat": "a MATLAB file",
    ".ods": "an OpenDocument sheet",
    ".json": "JSON",
}


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def is_pipe(path: Path) -> bool:
    """Whether it can be read only once."""
    return path == STANDARD_INPUT or not path.is_file()


def first_bytes(path: Path) -> bytes:
    """Empty for a pipe, which can only be text."""
    if is_pipe(path):
        return b""
    with _open(path) as file:
        return file.read(8)


def read_grid(path: Path, options: TableOptions) -> Grid:
    start = first_bytes(path)
    if start and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over 2 GB, the most for a file. Split it, or use a pipe.")
    if kind := OTHER_KINDS.get(path.suffix.lower()):
        raise InputError(f"{path} is {kind}. A table is CSV or other text, .xlsx, .npy or .mcap.")
    if start.startswith(MCAP_START):
        return _recording(path)
    if start.startswith(NPY_START):
        return _array(path)
    if start.startswith(ZIP_START):
        return _workbook(path, options)
    return read_text(_text(path, options.encoding), options, source_name(path))


def _open(path: Path) -> BufferedReader:
    try:
        # A reader of its own, since a thread that waits in sys.stdin makes Python's exit abort.
        if path == STANDARD_INPUT:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _text(path: Path, encoding: str) -> Iterator[str]:
    with _open(path) as file:
        yield from pieces_of(file, encoding, source_name(path))


def _recording(path: Path) -> Grid:
    from looprig.recordings.columns import log_columns
    from looprig.recordings.reading import read_recording

    recording = read_recording(path)
    if recording.caveat:
        say(recording.caveat)
    table = log_columns(recording.samples)
    columns = [
        Column(at, name, name, table.units.get(name, "")) for at, name in enumerate(table.names)
    ]
    return Grid(columns, blocks_of(table.values, table.ticks), "a recording", "tick")


def _array(path: Path) -> Grid:
    from numpy.lib.recfunctions import structured_to_unstructured

    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        titles = array.dtype.names
        array = structured_to_unstructured(array) if titles else array
    except (ValueError, TypeError, EOFError) as error:
        raise InputError(f"{path} is cut short, or no array of numbers: {error}") from None
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise InputError(
            f"{path} holds {array.dtype} in shape {array.shape}. Save real numbers, with a row "
            "for each moment and a column for each channel."
        )
    height, width = array.shape
    lies_flat = 0 < height < width and width > 8 and (array[0, 1:] > array[0, :-1]).all()
    if lies_flat or width > MAX_COLUMNS:
        raise InputError(
            f"{path} has {height} rows and {width} columns. Save its transpose, with a row for "
            "each moment."
        )
    columns = [Column.titled(at, title) for at, title in enumerate(titles or [""] * width)]
    return Grid(columns, blocks_of(array, np.arange(1, height + 1)), "a numpy array", "row")


def _workbook(path: Path, options: TableOptions) -> Grid:
    import zipfile

    import openpyxl

    with _workbook_errors(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path} unpacks to over 500 MB, the most. Save it as CSV.")
        # Given a name, openpyxl would judge the file by its ending.
        book = openpyxl.load_workbook(BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs store a wrong size, which would hide rows.
        filled = [name for name, sheet in sheets.items() if _has_numbers(sheet)] or [*sheets][:1]
    if options.sheet is None and len(filled) != 1:
        raise InputError(f"{path} has the sheets {', '.join(filled)}. Choose with --sheet NAME.")
    name = options.sheet or filled[0]
    if name not in sheets:
        raise InputError(f"{path} has no sheet {name!r}: {suggest(name, list(sheets))}")
    as_text = options._replace(separator="tab")
    grid = read_text(_sheet_text(sheets[name], path, options.decimal), as_text, str(path))
    return grid._replace(form=grid.form.replace("text with tabs", f"the sheet {name!r}"))


@contextlib.contextmanager
def _workbook_errors(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(
            f"{path} is no sound .xlsx workbook ({str(error)[:80]}). Save it as .xlsx or CSV."
        ) from None


def _has_numbers(sheet: Any) -> bool:
    rows = itertools.islice(sheet.iter_rows(values_only=True), SHEET_ROWS)
    numeric = (row for row in rows if any(isinstance(cell, int | float) for cell in row))
    return len(list(itertools.islice(numeric, 2))) == 2


def _sheet_text(sheet: Any, path: Path, decimal: str | None) -> Iterator[str]:
    """As text, a sheet's titles, units and stray cells get the same care as a CSV file's."""
    rows, width = sheet.iter_rows(values_only=True), 0
    while True:
        with _workbook_errors(path):
            batch = list(itertools.islice(rows, SHEET_ROWS))
        if not batch:
            return
        width = max(width, *map(len, batch))
        padded = ((*row, *[None] * (width - len(row))) for row in batch)
        yield "".join("\t".join(_cell_text(x, decimal) for x in row) + "\n" for row in padded)


def _cell_text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        # With an exponent, 1.234 cannot be taken for thousands.
        return f"{cell:.16e}".replace(".", "," if decimal == "comma" else ".")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if cell is None else " ".join(str(cell).replace('"', "").split())
