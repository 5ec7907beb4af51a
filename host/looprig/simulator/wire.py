"""One direction of the serial line, with whatever faults are active on it."""

import math
import random
from collections import deque
from collections.abc import Sequence

from looprig.simulator.faults import Burst, Corrupt, Delay, Drop, Fault, Freeze

# Times are sums of steps, and a burst that is due at one must not slip to the next.
ROUNDING_S = 1e-9


class Wire:
    """`way` is "samples" from the board, or "commands" to it. Bytes never overtake each other."""

    def __init__(self, way: str, seed: int) -> None:
        self._way = way
        self._random = random.Random(f"{way}{seed}")
        self._under_way: deque[tuple[float, bytes]] = deque()

    @property
    def next_arrival_s(self) -> float | None:
        return self._under_way[0][0] if self._under_way else None

    def carry(self, data: bytes, now_s: float, faults: Sequence[Fault]) -> bytes:
        """Takes `data`, and returns what arrives now."""
        if not (faults or self._under_way):
            return data
        arrival_s, frozen = now_s, False
        for fault in faults:
            if getattr(fault, "way", "both") not in ("both", self._way):
                continue
            if isinstance(fault, Drop | Corrupt):
                data = b"".join(self._damage(frame, fault) for frame in _frames(data))
            elif isinstance(fault, Delay):
                arrival_s += fault.seconds
            elif isinstance(fault, Burst) and self._way == "samples":
                arrival_s = math.ceil(arrival_s / fault.every - ROUNDING_S) * fault.every
            frozen = frozen or isinstance(fault, Freeze)
        if data:
            self._under_way.append((arrival_s, data))
        arrived = []
        while self._under_way and not frozen and self._under_way[0][0] <= now_s + ROUNDING_S:
            arrived.append(self._under_way.popleft()[1])
        return b"".join(arrived)

    def _damage(self, frame: bytes, fault: Drop | Corrupt) -> bytes:
        if self._random.random() >= fault.share:
            return frame
        if isinstance(fault, Drop):
            return b""
        place = self._random.randrange(len(frame))
        flipped = bytes([frame[place] ^ 1 << self._random.randrange(8)])
        return frame[:place] + self._random.choice([flipped, b""]) + frame[place + 1 :]


def _frames(data: bytes) -> list[bytes]:
    *whole, rest = data.split(b"\0")
    return [frame + b"\0" for frame in whole] + [rest] * bool(rest)
