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
# For each quantity, its units with the factor that leads to the first of them.
QUANTITIES: list[dict[str, float]] = [
    {"v volt volts": 1, "mv": 1e-3, "uv μv": 1e-6, "kv": 1e3},
    {"a amp amps": 1, "ma": 1e-3, "ua μa": 1e-6},
    {"w": 1, "mw": 1e-3, "kw": 1e3},
    {"m": 1, "cm": 1e-2, "mm": 1e-3, "um μm": 1e-6, "in inch inches": 0.0254, "ft": 0.3048},
    {"m/s mps": 1, "cm/s": 1e-2, "mm/s": 1e-3, "km/h kph": 1 / 3.6, "mph": 0.44704},
    {"rad radians": 1, "mrad": 1e-3, "deg ° degrees": math.pi / 180, "rev turns": math.tau},
    {"rad/s": 1, "deg/s °/s": math.pi / 180, "rpm rev/min": math.tau / 60, "rev/s rps": math.tau},
    {"pa": 1, "hpa mbar": 100, "kpa": 1e3, "bar": 1e5, "mpa": 1e6, "psi": 6894.757},
    {"n": 1, "mn": 1e-3, "kn": 1e3, "lbf": 4.448222},
    {"nm": 1, "ncm": 1e-2, "mnm nmm": 1e-3},
    {"l/min lpm": 1, "l/h": 1 / 60, "l/s": 60, "ml/min": 1e-3, "ml/s": 0.06},
    {"degc °c c celsius": 1, "k kelvin": 1, "degf °f f fahrenheit": 5 / 9},
    {"% percent pct": 1},
]
# What is added after the factor.
OFFSETS = {"k kelvin": -273.15, "degf °f f fahrenheit": -160 / 9}
# As the end of a name these are more often words, as in flow_in and motor_rev.
ALSO_WORDS = {"in", "n", "rev", "turns"}
LOST_MICRO = re.compile(r"(?<![^\W_])\ufffd(?=(?:s|sec|m|V|A)(?![^\W_]))")
PREFIX_APART = re.compile(r"(milli|micro|nano)[\W_]+(?=s)")
KNOWN = {
    spelling: (quantity, factor, OFFSETS.get(spellings, 0))
    for quantity, units in enumerate(QUANTITIES)
    for spellings, factor in units.items()
    for spelling in spellings.split()
}


def is_unit(text: str) -> bool:
    spelling = _spelling(text)
    return (spelling in KNOWN and spelling not in ALSO_WORDS) or spelling in SECONDS


def seconds_in(unit: str) -> float | None:
    return SECONDS.get(_spelling(unit))


def conversion(source: str, target: str) -> tuple[float, float] | None:
    """The gain and offset between two units of one quantity, and None for other pairs."""
    old, new = KNOWN.get(_spelling(source)), KNOWN.get(_spelling(target))
    if old and new and old[0] == new[0]:
        return old[1] / new[1], (old[2] - new[2]) / new[1]
    return (1.0, 0.0) if _spelling(source) == _spelling(target) else None


def words_of(title: str) -> list[str]:
    """`cycSecs`, `cyc_secs` and `CYC SECS` all give cyc and secs. A prefix stays on its unit."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _with_signs(title))
    return re.findall(r"[^\W_]+", PREFIX_APART.sub(r"\1", spaced.casefold()))


def _spelling(unit: str) -> str:
    return re.sub(r"[\s.·*]", "", unicodedata.normalize("NFKC", _with_signs(unit)).casefold())


def _with_signs(text: str) -> str:
    """From a file in a Windows code page, ° and µ arrive as the replacement character."""
    return re.sub(r"[\ufffdº](?=[CF]?$)", "°", LOST_MICRO.sub("μ", text))
