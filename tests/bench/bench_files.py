"""Reading a table of a million rows, against numpy.loadtxt on the same numbers."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from mcap.reader import make_reader

from looprig.recordings.reading import read_recording
from looprig.streaming import open_trajectory
from looprig.tables import read_log
from looprig_daemon.recorder.writer import RecordingWriter
from looprig_protocol.recording import RowLayout
from tests.bench.scoring import figure, heading, private_folders
from tests.rigs import edited_preset, preset_rig

ROWS = 1_000_000
ROUNDS = 3
HEADER = "time,y1,y2,a1,a2"


def ratio(ours, theirs):
    """The median over interleaved rounds, and the baseline's own time."""
    rounds = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    return statistics.median(a / b for a, b in rounds), min(b for _, b in rounds)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def process(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def loadtxt(name="short.csv", **options):
    return lambda: np.loadtxt(name, **{"delimiter": ",", "skiprows": 1} | options)


def write_files():
    signals = np.random.default_rng(7).uniform(-0.5, 0.5, (ROWS, 4))
    table = np.column_stack([np.arange(ROWS) / 10, signals])
    for name, digits, gap in (
        ("short", "%.6f", ","),
        ("long", "%.18e", ","),
        ("wide", "%14.6f", " "),
    ):
        np.savetxt(f"{name}.csv", table, digits, gap, header=HEADER.replace(",", gap), comments="")
    text = Path("short.csv").read_text()
    german = text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    Path("german.csv").write_text(german, newline="")
    Path("worded.csv").write_text(text.replace("\n", ",control\n"))
    stamps = np.datetime64("2024-05-03T10:00:00.000") + 100 * np.arange(ROWS)
    rows = (line.partition(",")[2] for line in text.splitlines()[1:])
    stamped = map(",".join, zip(stamps.astype(str).tolist(), rows, strict=True))
    Path("stamped.csv").write_text("\n".join([HEADER, *stamped]))


def time_recording(rig):
    rows = np.random.default_rng(7).normal(size=(ROWS // 10, RowLayout(rig).width))
    rows[:, 0], rows[:, 1:4] = np.arange(len(rows)), 1
    writer = RecordingWriter(Path("run.mcap"), rig, edited_preset("rc"), 0)
    writer.add_rows(rows)
    writer.close()

    def with_mcap():
        with Path("run.mcap").open("rb") as file:
            return [json.loads(message.data) for *_, message in make_reader(file).iter_messages()]

    times, baseline_s = ratio(lambda: read_recording("run.mcap"), with_mcap)
    figure(f"a recording of {len(rows):,} ticks: times mcap and json's {baseline_s:.2f} s", times)


def run():
    heading("Reading a table of a million rows and five columns")
    rig = preset_rig("rc")
    stamp_types = [("time", "datetime64[ms]"), ("values", float, 4)]
    cases = {
        "6 decimals": ("short.csv", loadtxt()),
        "19 digits, as savetxt writes them": ("long.csv", loadtxt("long.csv")),
        "semicolons, decimal commas and CRLF (loadtxt has the clean file)": (
            "german.csv",
            loadtxt(),
        ),
        "columns aligned with spaces": ("wide.csv", loadtxt("wide.csv", delimiter=None)),
        "with a column of words": ("worded.csv", loadtxt("worded.csv", usecols=range(5))),
        "ISO timestamps": ("stamped.csv", loadtxt("stamped.csv", dtype=stamp_types)),
    }
    with private_folders():
        write_files()
        for what, (name, baseline) in cases.items():
            times, baseline_s = ratio(lambda name=name: read_log(Path(name), rig), baseline)
            figure(f"{what}: times numpy.loadtxt's {baseline_s:.2f} s", times, 2, 1)
        script = "import numpy; numpy.loadtxt('short.csv', delimiter=',', skiprows=1)"
        times, baseline_s = ratio(
            process("-m", "looprig", "inspect", "short.csv"), process("-c", script)
        )
        figure(
            f"`looprig inspect`, whole process: times a script's {baseline_s:.2f} s", times, 2, 1
        )
        took_s = seconds(lambda: sum(map(len, open_trajectory(Path("short.csv"), rig).chunks)))
        figure("checking and resampling it as a trajectory, s", took_s)
        time_recording(rig)
