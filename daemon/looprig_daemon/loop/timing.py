"""How long answers take to reach the board, as the board counts it."""

import itertools
from collections import deque
from typing import Any

from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import NO_AGE

WINDOW_TICKS = 1000
# The best of these counts, so that one bad spell does not.
WINDOWS = 3
FEWEST_ANSWERS = 200
# A stall makes few answers old, since none are sent during it; a burst makes them all old.
USUAL_SHARE = 0.75
RECOMMENDED_SHARE = 0.98
TURNAROUND_BUCKETS = 24


class Timing:
    """An age is the whole ticks between a sample and the arrival of its answer."""

    def __init__(self, rig: Rig) -> None:
        self._allowed_age = max(rig.delay_ticks - 1, 0)
        self._delay_ticks = rig.delay_ticks
        self.ages = [0] * (NO_AGE + 1)
        self.turnarounds = [0] * TURNAROUND_BUCKETS
        """Bucket i counts answers that took under 2**i microseconds within this process."""
        self._ages_before = self.ages.copy()
        self.next_verdict = FEWEST_ANSWERS
        self._verdicts: deque[tuple[int, int]] = deque(maxlen=WINDOWS)
        self.needed_delay_ticks: int | None = None
        self.refusal: str | None = None

    def judge(self, samples: int) -> None:
        """Call when the count of samples has reached `next_verdict`."""
        recent = [now - then for now, then in zip(self.ages, self._ages_before, strict=True)]
        self._ages_before, self.next_verdict = self.ages.copy(), samples + WINDOW_TICKS
        # In a burst the board reports only the oldest answer, which is what the delay must cover.
        cumulative = list(itertools.accumulate(recent[:NO_AGE]))
        usual, rare = (
            next(age for age, count in enumerate(cumulative) if count >= share * cumulative[-1])
            for share in (USUAL_SHARE, RECOMMENDED_SHARE)
        )
        self._verdicts.append((usual, min(rare, 2 * usual + 1) + 1))
        usual, self.needed_delay_ticks = min(self._verdicts)
        self.refusal = None
        if usual > self._allowed_age:
            self.refusal = (
                f"Commands usually reach the board too late for delay_ticks = "
                f"{self._delay_ticks}. Set delay_ticks = {self.needed_delay_ticks} and make the "
                "controller again, or lower the rate."
            )

    def report(self) -> dict[str, Any]:
        return {
            "answer_age_ticks": {
                str(age): self.ages[age] for age in itertools.compress(range(NO_AGE), self.ages)
            },
            "turnaround_us": {str(2**i): n for i, n in enumerate(self.turnarounds) if n},
            "needed_delay_ticks": self.needed_delay_ticks,
        }
