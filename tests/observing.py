"""Independent ways to see what a rig did: the simulator's trace, and the raw recordings."""

import csv
import json
import time

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader

from looprig_protocol.paths import RigPaths


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def read_trace(path="trace.csv"):
    """Each column as an array."""
    with open(path) as file:  # noqa: PTH123
        header, *rows = csv.reader(file.read().split("\n")[:-1])
    columns = dict(zip(header, np.array(rows).reshape(-1, len(header)).T, strict=True))
    return {name: each if name == "mode" else each.astype(float) for name, each in columns.items()}


def mode_changes(trace):
    """The row at which each mode began, and the modes."""
    starts = np.flatnonzero(np.r_[True, trace["mode"][1:] != trace["mode"][:-1]])
    return starts, trace["mode"][starts].tolist()


def read_messages(path):
    """The samples and the events of one recording, as far as it has been written."""
    topics, found = {}, {"samples": [], "events": []}
    try:
        for record in StreamReader(str(path)).records:
            if isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Message):
                found[topics[record.channel_id]].append(json.loads(record.data))
    except McapError:
        pass
    return found["samples"], found["events"]


def recordings_of(name):
    return sorted(RigPaths(name).recordings.glob("*.mcap"))


def unaccounted_ticks(samples, events):
    """Ticks that are neither recorded nor counted as a gap."""
    ticks = [sample["tick"] for sample in samples]
    assert ticks == sorted(set(ticks))
    gaps = [event for event in events if event["event"] == "gap"]
    counted = {gap["tick"] + step for gap in gaps for step in range(gap["ticks"])}
    return set(range(ticks[0], ticks[-1])) - set(ticks) - counted if ticks else set()
