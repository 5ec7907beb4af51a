"""The daemon's status in plain words."""

from typing import Any

from looprig.cli.report import Report, named_values
from looprig_protocol.status import missing_rights

MODES = {
    "disconnected": "no board is connected",
    "safe": "the actuators are at their safe values",
    "fallback": "the board's own PI is in charge",
    "control": "the daemon's commands are in charge",
    "fault": "the actuators are at their safe values until the fault is cleared",
}


def mode_report(status: dict[str, Any]) -> Report:
    return Report(status, "\n".join([headline(status), *problems(status)]))


def problems(status: dict[str, Any]) -> list[str]:
    found = [status["fault"], status["problem"], status["recording"]["problem"]]
    if status["waiting_for"]:
        found.append(f"Waiting for the outside sensor {status['waiting_for']!r}.")
    return [problem for problem in found if problem]


def status_text(status: dict[str, Any]) -> str:
    rows = [f"{label:<11} {text}" for label, text in details(status).items()]
    return "\n".join([headline(status), *problems(status), *rows])


def details(status: dict[str, Any]) -> dict[str, str]:
    controller, shadow, stream = status["controller"], status["shadow"], status["stream"]
    counters = {name.replace("_", " "): n for name, n in status["counters"].items() if n}
    targets = {name: value for name, value in status["targets"].items() if value is not None}
    missing = missing_rights(status["realtime"])
    unrecorded = status["recording"]["unrecorded_ticks"]
    rows = {
        "sensors": named_values(status["sensors"]),
        "targets": named_values(targets),
        "actuators": named_values(status["actuators"]),
        "controller": controller
        and f"{controller['name']} ({controller['kind']}{', frozen' * controller['frozen']})",
        "shadow": shadow and _shadow_text(shadow),
        "stream": stream and f"{stream['played']} rows played",
        "counted": named_values(counters, digits=12),
        "real time": missing and f"running without {missing}",
        "recording": status["recording"]["file"],
        "unrecorded": unrecorded and f"{unrecorded} ticks",
    }
    return {label: text for label, text in rows.items() if text}


def headline(status: dict[str, Any]) -> str:
    return f"{status['name']}: {status['mode']} ({MODES[status['mode']]})"


def _shadow_text(shadow: dict[str, Any]) -> str:
    return f"{shadow['name']}: " + (
        shadow["fault"]
        or f"over {shadow['ticks']} ticks it differs by {named_values(shadow['rms_difference'])} "
        f"RMS, and at most {named_values(shadow['largest_difference'])}"
    )
