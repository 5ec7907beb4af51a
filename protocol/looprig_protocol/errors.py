"""The errors that users see. Each message names the cause and the mend."""


class LooprigError(Exception):
    """Something failed although the request was sound."""

    exit_status = 1


class InputError(LooprigError):
    """A file, an option or a request is wrong."""

    exit_status = 2


def suggest(wrong: str, known: "list[str] | tuple[str, ...]") -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    import difflib  # Slow to import, and needed only on the way to an error.

    nearest = difflib.get_close_matches(wrong.lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"known are: {', '.join(known)}."
