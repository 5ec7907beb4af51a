"""What the daemon and its clients both read from a reply to `status`."""

from collections.abc import Mapping
from typing import Any


def is_armed(status: Mapping[str, Any]) -> bool:
    return status["mode"] in ("fallback", "control")


def missing_rights(realtime: Mapping[str, bool]) -> str:
    """The real-time rights that the loop was refused, in words; empty if it has them all."""
    return " or ".join(right.replace("_", " ") for right, has in realtime.items() if not has)
