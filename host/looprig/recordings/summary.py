"""What `looprig inspect` says about a recording."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from looprig.recordings.reading import Recording
from looprig_protocol.recording import MODE_NAMES

NOTABLE_EVENTS = ("fault", "controller_fault", "disconnected")


def summarise_recording(recording: Recording) -> dict[str, Any]:
    """`rows`, `duration_s` and `columns` are as for a table, over the measured ticks."""
    rig, samples = recording.rig, recording.samples
    ticks, measured = samples.tick, samples[samples.measured]
    first_tick, span = (int(ticks[0]), int(ticks[-1] - ticks[0])) if len(ticks) else (0, -1)
    values = np.hstack([measured.sensors, measured.applied])
    lows, highs = (x.reduce(values, initial=np.nan).tolist() for x in (np.fmin, np.fmax))
    channels: list[Any] = [*rig.sensors, *rig.actuators]
    started = recording.start_ns and datetime.fromtimestamp(recording.start_ns / 1e9, UTC)
    counts = np.bincount(samples.mode, minlength=len(MODE_NAMES)).tolist()
    digests = (x["controller"] for x in recording.events if x["event"] == "checkpoint")
    return {
        "kind": "recording",
        "rig": rig.name,
        "rate_hz": rig.rate_hz,
        "started": started.astimezone().isoformat(" ", "seconds") if started else None,
        "closed": recording.closed,
        "rows": len(measured),
        "duration_s": max(span, 0) / rig.rate_hz,
        "lost_ticks": span + 1 - len(measured),
        "columns": [
            {"name": channel.name, "unit": channel.unit, "min": low, "max": high}
            for channel, low, high in zip(channels, lows, highs, strict=True)
        ],
        "seconds_in_mode": {x: n / rig.rate_hz for x, n in zip(MODE_NAMES, counts, strict=False)},
        "controllers": list(dict.fromkeys(filter(None, digests))),
        "runs": [
            {
                "at_s": (run.tick[0] - first_tick) / rig.rate_hz,
                "duration_s": run.t[-1],
                "mode": MODE_NAMES[run.mode[-1]],
                "mse": run.mse,
            }
            for run in recording.runs
        ],
        "events": [
            event | {"at_s": (event["tick"] - first_tick) / rig.rate_hz}
            for event in recording.events
            if event["event"] in NOTABLE_EVENTS
        ],
        "warnings": [recording.caveat] if recording.caveat else [],
    }
