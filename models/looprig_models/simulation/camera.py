"""A sensor that is slower than the loop, and late."""

from collections import deque
from collections.abc import Sequence

ROUNDING_S = 1e-9


class Camera:
    """Takes `rate_hz` pictures a second, and delivers each `delay_s` after taking it."""

    def __init__(self, rate_hz: float, delay_s: float) -> None:
        self._interval_s, self._delay_s = 1 / rate_hz, delay_s
        self._next_picture_s = 0.0
        self._on_the_way: deque[tuple[float, list[float]]] = deque()

    def look(self, time_s: float, scene: Sequence[float]) -> list[float] | None:
        """Call it at every tick. Returns the picture that arrives now, if one does."""
        now_s, arrived = time_s + ROUNDING_S, None
        if now_s >= self._next_picture_s:
            self._next_picture_s = (now_s // self._interval_s + 1) * self._interval_s
            self._on_the_way.append((time_s + self._delay_s, list(scene)))
        while self._on_the_way and self._on_the_way[0][0] <= now_s:
            _, arrived = self._on_the_way.popleft()
        return arrived
