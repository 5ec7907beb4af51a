"""A file or pipe as pieces of whole lines."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder

from looprig_protocol.errors import InputError

PIECE_BYTES = 2**18
MAX_LINE_CHARACTERS = 2**20
# A spreadsheet's #N/A or #DIV/0! is a bad cell, and its row must not vanish as a comment.
COMMENT = re.compile(r"\s*(#(?!N/A|NV\b|[A-Z/0]+[!?]|#{3,}[,;\t])|%|//|```)+")
REMARK = re.compile(r"\s#\s.*")


def pieces_of(file: BufferedIOBase, encoding: str, source: str) -> Iterator[str]:
    """Each line ends in a plain newline. A pipe's lines come as soon as they are there."""
    rest = ""
    chunks = iter(lambda: file.read1(PIECE_BYTES), b"")
    try:
        for text in codecs.iterdecode(chunks, encoding, "replace"):
            if "\0" in text:
                raise UnicodeError
            text = rest + text
            # A carriage return at the end may yet be followed by its newline.
            end = text.rfind("\n") + 1 or text.rstrip("\r").rfind("\r") + 1
            rest = text[end:]
            if len(rest) > MAX_LINE_CHARACTERS:
                raise InputError(f"{source} has a line of over 1 MB. Give each row its own line.")
            if end:
                yield _plain_ends(text[:end])
    except UnicodeError:
        raise InputError(
            f"{source} is not {encoding.removesuffix('-sig').upper()} text. Save it as CSV, .xlsx "
            "or .npy, or name its encoding, as in --encoding utf-16."
        ) from None
    if rest:
        yield _plain_ends(rest + "\n")


def _plain_ends(text: str) -> str:
    if text.endswith("\r\r\n"):  # As Python's csv module writes them on Windows.
        text = text.replace("\r\r\n", "\n")
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
