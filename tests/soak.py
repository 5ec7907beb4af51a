"""A long run in lock-step that shows whether memory or descriptors grow. Run as: soak TICKS."""

import os
import sys
from pathlib import Path

import numpy as np

from looprig.simulator.stack import Stack
from looprig_models.pid import build_pid
from tests.bench.scoring import private_folders
from tests.rigs import write_preset

ROUNDS = 20
# Buffers and caches fill during the first rounds.
WARM_UP_ROUNDS = 4
ALLOWED_GROWTH_MB = 15
RIG = {"rate_hz": 1000, "delay_ticks": 2, "board.model": "native", "recording.rotate_mb": 20.0}


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(ticks):
    """Yields the daemon's megabytes and descriptors after each round of load, arm, stream, stop."""
    edit = RIG | {"recording.keep_mb": 100.0}
    with Stack(write_preset("rc", Path("rig.toml"), edit)) as stack:
        client = stack.client
        lap = np.sin(np.arange(min(ticks // ROUNDS, 10_000))[:, None] * np.pi / [5000, 2500])
        for _ in range(ROUNDS):
            client.load(build_pid(client.rig))
            client.arm()
            played = sum(map(len, client.stream(lap for _ in range(ticks // ROUNDS // len(lap)))))
            client.stop()
            status = client.status()
            assert played >= len(lap) and not any(status["counters"].values()), status
            assert not status["recording"]["unrecorded_ticks"]
            pids = status["processes"].values()
            descriptors = sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids)
            yield status["tick"], sum(map(resident_mb, pids)), descriptors


def main(ticks):
    rounds = []
    with private_folders():
        for tick, megabytes, descriptors in soak(ticks):
            print(f"tick {tick}: {megabytes:.1f} MB, {descriptors} descriptors", flush=True)
            rounds.append((megabytes, descriptors))
    early, late = np.max(rounds[: WARM_UP_ROUNDS + 1], axis=0), np.min(rounds[-3:], axis=0)
    megabytes, descriptors = late - early
    print(f"growth after warming up: {megabytes:.1f} MB, {descriptors:.0f} descriptors")
    return bool(megabytes > ALLOWED_GROWTH_MB or descriptors > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
