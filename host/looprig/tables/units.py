"""Units in column titles."""

import math
import re
import unicodedata

SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nsec nsecs nanos nanosec nanosecond nanoseconds",
        1e-6: "us μs usec μsec usecs micros microsec microsecond microseconds",
        1e-3: "ms msec msecs millis millisec millisecs millisecond milliseconds",
        1.0: "s sec secs second seconds sek sekunden",
        60.0: "min mins minute minutes minuten",
        3600.0: "h hr hrs hour hours",
        86400.0: "d day days",
    }.items()
    for spelling in spellings.split()
}
# For each quantity, its units with the gain and offset that lead to the first of them.
QUANTITIES: list[dict[str, tuple[float, float]]] = [
    {"v volt volts": (1, 0), "mv": (1e-3, 0), "uv μv": (1e-6, 0), "kv": (1e3, 0)},
    {"a amp amps": (1, 0), "ma": (1e-3, 0), "ua μa": (1e-6, 0)},
    {"m": (1, 0), "cm": (1e-2, 0), "mm": (1e-3, 0), "um μm": (1e-6, 0), "inch": (0.0254, 0)},
    {"rad radians": (1, 0), "mrad": (1e-3, 0), "deg ° degrees": (math.pi / 180, 0)},
    {"rad/s": (1, 0), "deg/s °/s": (math.pi / 180, 0), "rpm": (math.pi / 30, 0)},
    {"m/s mps": (1, 0), "mm/s": (1e-3, 0), "km/h kph": (1 / 3.6, 0), "mph": (0.44704, 0)},
    {"pa": (1, 0), "kpa": (1e3, 0), "hpa mbar": (100, 0), "bar": (1e5, 0), "psi": (6894.757, 0)},
    {"degc °c c celsius": (1, 0), "k kelvin": (1, -273.15), "degf °f f": (5 / 9, -160 / 9)},
    {"% percent pct": (1, 0)},
    {"w": (1, 0), "kw": (1e3, 0)},
]
KNOWN = {
    spelling: (quantity, *to_first)
    for quantity, units in enumerate(QUANTITIES)
    for spellings, to_first in units.items()
    for spelling in spellings.split()
}


def is_unit(text: str) -> bool:
    return _spelling(text) in KNOWN or _spelling(text) in SECONDS


def seconds_in(unit: str) -> float | None:
    return SECONDS.get(_spelling(unit))


def conversion(source: str, target: str) -> tuple[float, float]:
    """The gain and offset between two units of one quantity. Other pairs change nothing."""
    old, new = KNOWN.get(_spelling(source)), KNOWN.get(_spelling(target))
    if old and new and old[0] == new[0]:
        return old[1] / new[1], (old[2] - new[2]) / new[1]
    return 1.0, 0.0


def words_of(title: str) -> list[str]:
    """`cycSecs`, `cyc_secs` and `CYC SECS` all give cyc and secs."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title)
    return re.findall(r"[^\W_]+", spaced.casefold())


def _spelling(unit: str) -> str:
    # The degree sign of a file in a Windows code page arrives as the replacement character.
    degrees = re.sub(r"[\ufffdº](?=[CF]?$)", "°", unit)
    return re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", degrees).casefold())
