"""The experiments that give a rig its first gains and its training data."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from looprig.client.client import Client
from looprig.client.samples import Samples
from looprig.commissioning.live_trials import LiveTrials
from looprig.spreadsheet import csv_bytes
from looprig_daemon.recorder.writer import RecordingWriter
from looprig_models.exploration import exploring
from looprig_models.trials import Response
from looprig_protocol.errors import InputError
from looprig_protocol.files import write_atomically
from looprig_protocol.recording import TICK
from looprig_protocol.rig import Rig

LOG_FORMATS = (".mcap", ".csv")
LEAST_TICKS = 3000
# A shorter gap between two rounds would pass for uneven sampling, and be filled with guesses.
SHORTEST_GAP_TICKS = 5
FEWEST_TICKS, MOST_TICKS = 4, 2_000_000


def has_gains(rig: Rig) -> bool:
    return any(actuator.fallback for actuator in rig.actuators)


def check_length(rig: Rig, seconds: float | None) -> None:
    if seconds and not FEWEST_TICKS <= seconds * rig.rate_hz <= MOST_TICKS:
        raise InputError(
            f"An exploration of this rig lasts from {FEWEST_TICKS * rig.period_s:g} to "
            f"{MOST_TICKS * rig.period_s:g} s. Give a time between those."
        )


def explore(
    trials: LiveTrials, seconds: float | None, seed: int, least_ticks: int = LEAST_TICKS
) -> list[Response]:
    """Under the running controller. With no `seconds`, it lasts as long as the rig's pace needs."""
    rig, start = trials.rig, trials.position()
    scale_ticks = exploring.time_scale_ticks(trials, start)
    ticks = rig.ticks(seconds) if seconds else exploring.usual_ticks(scale_ticks, least_ticks)
    trials.say(f"Exploring for {duration(ticks * rig.period_s)}.")
    rounds, done = [], 0
    for response in exploring.explore(trials, start, scale_ticks, ticks, seed):
        rounds.append(response)
        before, done = done, done + len(response.y)
        if 5 * done // ticks > 5 * before // ticks:
            trials.say(f"Explored {100 * done // ticks} %.")
    return rounds


def joined(rig: Rig, parts: Sequence[Samples]) -> Samples:
    """One run, whose ticks rise even if the daemon was restarted between two parts."""
    kept, shift, last = [], 0.0, -np.inf
    for part in parts:
        if part.rows[0, TICK] + shift <= last:
            shift = last + len(part) - part.rows[0, TICK]
        rows = part.rows.copy()
        rows[:, TICK] += shift
        if rows[0, TICK] > last + 1:
            rows = rows[rows[:, TICK] > last + SHORTEST_GAP_TICKS]
        kept.append(Samples(rig, rows))
        last = rows[:, TICK].max(initial=last)
    return Samples.join(rig, kept)


def write_log(path: Path, client: Client, samples: Samples) -> None:
    """As a recording, or as a table if the name ends in .csv."""
    rig = client.rig
    if path.suffix.lower() == ".csv":
        log = samples.log()
        names = ["time", *rig.sensor_names, *rig.actuator_names]
        return write_atomically(path, csv_bytes(names, np.column_stack([log.time_s, log.y, log.u])))
    start_ns = time.time_ns() - round(samples.tick[-1] * rig.period_s * 1e9)
    with tempfile.TemporaryDirectory() as folder:
        writer = RecordingWriter(Path(folder) / "log", rig, client.rig_text, max(start_ns, 0))
        writer.add_rows(samples.rows)
        writer.close()
        write_atomically(path, writer.path.read_bytes())


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.2g} min" if seconds < 5940 else f"{seconds / 3600:.1f} h"
