"""What `watch` and the dashboard say about a rig, in the words of `looprig status`."""

from pathlib import PurePosixPath
from typing import Any, NamedTuple

from looprig.cli.status_text import MODES, details, problems
from looprig.watching.monitor import View

CHARTED = ("sensors", "targets", "actuators")


class Summary(NamedTuple):
    name: str
    mode: str
    meaning: str
    problems: list[str]
    details: dict[str, str]
    values: dict[str, float | None]
    targets: dict[str, float | None]
    turnaround: list[tuple[str, int]]
    """How many samples the daemon answered within each time, and not within the one before."""


def summarise(view: View) -> Summary:
    """Without a daemon it gives no mode and no values, since old ones would mislead."""
    status = view.status
    if view.lost:
        meaning = "the daemon does not answer, so the board looks after the rig"
        return Summary(status["name"], "unknown", meaning, [view.lost], {}, {}, {}, [])
    notes = {label: text for label, text in details(status).items() if label not in CHARTED}
    if "recording" in notes:
        notes["recording"] = PurePosixPath(notes["recording"]).name
    return Summary(
        status["name"],
        status["mode"],
        MODES[status["mode"]],
        problems(status),
        notes,
        status["sensors"] | status["actuators"],
        status["targets"],
        _histogram(status["timing"]),
    )


def _histogram(timing: dict[str, Any]) -> list[tuple[str, int]]:
    counts = {
        int(limit).bit_length() - 1: n for limit, n in timing.get("turnaround_us", {}).items()
    }
    powers = range(min(counts), max(counts) + 1) if counts else ()
    return [(_duration(2**power), counts.get(power, 0)) for power in powers]


def _duration(microseconds: int) -> str:
    return f"{microseconds} µs" if microseconds < 1000 else f"{microseconds / 1000:.0f} ms"
