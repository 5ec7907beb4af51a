"""Measures the link through a running daemon, and works out the delay that covers it."""

import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from looprig.client.client import Client
from looprig.doctor.findings import Examination
from looprig_daemon.loop.timing import Timing
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import MAX_DELAY_TICKS

ECHOES = 32
# A USB bridge flushes on a timer of up to 16 ms, and the echoes must meet all of its phases.
ECHO_STAGGER_S = 0.0005
FEWEST_TICKS = 2
DAMAGE = ("discarded_frames", "damaged_commands")


def check_round_trip(found: Examination, client: Client) -> None:
    """A board in safe mode acknowledges `clear` and does nothing, which makes it an echo."""
    trips_ms = []
    for echo in range(ECHOES):
        time.sleep(echo * ECHO_STAGGER_S)
        to_daemon_s, status = _timed(client.status)
        if status["mode"] != "safe" or status["lock_step"]:
            return
        try:
            to_board_s, _ = _timed(client.clear)
        except LooprigError:
            return  # A view-only key; the board's own count of ticks still tells.
        trips_ms.append(1000 * max(to_board_s - to_daemon_s, 0))
    median, longest = statistics.median(trips_ms), max(trips_ms)
    found.round_trip_ms = {"median": median, "longest": longest}
    found.add("round trip", "ok", f"Usually {median:.1f} ms, and at most {longest:.1f} ms.")


def check_delay(found: Examination, client: Client, seconds: float) -> None:
    rig, before = client.rig, client.status()
    seconds = max(seconds, FEWEST_TICKS * rig.period_s)
    if before["lock_step"]:
        client.wait(seconds)
    else:
        time.sleep(seconds)
    after = client.status()
    ages = _ages(after) - _ages(before)
    if after["tick"] is None or before["tick"] is None or after["tick"] <= before["tick"]:
        return found.add("delay", "failed", "The board's samples stopped. Check its cable.")
    if not ages:
        return found.add("delay", "failed", "No answer reached the board. Check its cable.")
    if damaged := sum(after["counters"][name] - before["counters"][name] for name in DAMAGE):
        found.add(
            "link",
            "warning",
            f"{damaged} frames were damaged in {seconds:g} s. Try a shorter cable, away from "
            "motor wires, or a lower `board.baud`.",
        )
    found.answer_age_ticks = dict(sorted(ages.items()))
    recommend(found, rig)


def recommend(found: Examination, rig: Rig) -> None:
    """By the daemon's own rule, so that it accepts what is recommended here."""
    timing = Timing(rig)
    timing.ages = [found.answer_age_ticks.get(age, 0) for age in range(len(timing.ages))]
    timing.judge(timing.next_verdict)
    needed, present = timing.needed_delay_ticks, rig.delay_ticks
    assert needed
    took = f"Answers reach the board within {needed * 1000 * rig.period_s:g} ms"
    if needed > MAX_DELAY_TICKS:
        rate_hz = rig.rate_hz * (MAX_DELAY_TICKS - 1) / needed
        return found.add(
            "delay",
            "failed",
            f"{took}, which no `delay_ticks` covers. Lower `rate_hz` to under {rate_hz:.3g}, or "
            "use a board with native USB.",
        )
    # The link may have been measured with no controller, whose own time a spare tick covers.
    best = min(needed + 1, MAX_DELAY_TICKS) if needed > 1 else 1
    found.delay_ticks = present if present == needed else best
    mend = f"Set delay_ticks = {best}, reload any daemon, and make the controller again."
    if timing.refusal:
        found.add("delay", "failed", f"{took}, too late for delay_ticks = {present}. {mend}")
    elif needed > max(present, 1):
        found.add("delay", "warning", f"{took}; with delay_ticks = {present} some are late. {mend}")
    else:
        spare = f" So would delay_ticks = {best}." if best < present else ""
        found.add("delay", "ok", f"{took}, which delay_ticks = {present} covers.{spare}")


def _ages(status: dict[str, Any]) -> Counter[int]:
    return Counter({int(age): n for age, n in status["timing"].get("answer_age_ticks", {}).items()})


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result
