"""The reply to `status`."""

import math
import os
from typing import TYPE_CHECKING, Any

from looprig_protocol.recording import TICK

if TYPE_CHECKING:
    from looprig_daemon.supervisor.supervisor import Supervisor

COUNTERS = (
    "late_commands",
    "gaps",
    "missed_ticks",
    "resumes",
    "controller_faults",
    "discarded_frames",
    "stale_frames",
    "damaged_commands",
    "repeated_samples",
    "unrecorded_ticks",
)


def status_of(supervisor: "Supervisor") -> dict[str, Any]:
    tracker, controllers, stored = supervisor.tracker, supervisor.controllers, supervisor.stored
    report, layout = tracker.report, tracker.layout
    row = [None if math.isnan(value) else value for value in tracker.last_row.tolist()]
    # A board counts as connected from its first sample, so a mode always comes with values.
    tick = row[TICK]
    connected = tick is not None and report["mode"] != "disconnected"

    def latest(group: str) -> dict[str, float | None]:
        values = zip(layout.names[group], row[layout.groups[group]], strict=True)
        return dict(values) if connected else {}

    mode = "fault" if stored.now.fault else report["mode"]
    problems = [report["problem"], controllers.problem, stored.problem, tracker.notice]
    problems.append(None if connected else "Waiting for the board's first sample.")
    shadow = controllers.shadow and report["shadow"]
    restarts = {"board_resets": tracker.board_resets, "loop_restarts": supervisor.loop_restarts}
    return {
        "name": supervisor.rig.name,
        "mode": mode if connected else "disconnected",
        "fault": stored.now.fault,
        "problem": next(filter(None, problems), None),
        "tick": None if tick is None else int(tick),
        "rate_hz": supervisor.rig.rate_hz,
        "sensors": latest("sensors"),
        "actuators": latest("applied"),
        "targets": latest("target"),
        "waiting_for": report["waiting_for"],
        "controller": controllers.describe(controllers.active),
        "loading": controllers.loading > 0,
        "shadow": (controllers.describe(controllers.shadow) or {}) | shadow if shadow else None,
        "stream": supervisor.streams.status(),
        "counters": dict.fromkeys(COUNTERS, 0) | report["counters"] | restarts,
        "timing": report["timing"],
        "realtime": tracker.realtime,
        "recording": supervisor.recorder.status(),
        "lock_step": report["lock_step"],
        "processes": {"supervisor": os.getpid(), "loop": supervisor.loop.pid},
    }
