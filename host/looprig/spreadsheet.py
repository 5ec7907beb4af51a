"""Keeps users' names as text in the CSV files that we write."""


def spreadsheet_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
