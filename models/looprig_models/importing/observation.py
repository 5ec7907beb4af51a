"""What an outside controller sees of a tick.

The same code is traced into a controller's graph and run on arrays by the Gymnasium environment,
so a policy sees on the rig what it saw in training.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from looprig_models.importing.terms import ONE, Feature, Sum, TermReader
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "abs": np.abs,
    "clip": lambda value, low, high: np.minimum(np.maximum(value, low), high),
    "wrap": lambda angle: angle - 2 * np.pi * np.floor((angle + np.pi) / (2 * np.pi)),
    "multiply": np.multiply,
    "divide": np.divide,
}
MAX_TERMS = 4096


class Inputs(Protocol):
    """The part of `Tick` that an observation reads."""

    y: Any
    r: Any
    applied: Any
    pending: Any

    def state(self, name: str, seed: Any) -> Any: ...

    def store(self, name: str, value: Any) -> None: ...


class Observation:
    def __init__(self, rig: Rig, terms: Sequence[str] | str) -> None:
        self.terms = [terms] if isinstance(terms, str) else list(terms)
        reader = TermReader(rig)
        sums = [each for text in self.terms for each in reader.read(text)]
        if not 0 < len(sums) <= MAX_TERMS:
            raise InputError(f"An observation has 1 to {MAX_TERMS} terms, not {len(sums)}.")
        self.size, self.preview = len(sums), reader.preview
        self._rig = rig
        self._features = [
            (feature, [self._compile([argument]) for argument in feature.arguments])
            for feature in reader.features
        ]
        self._whole = self._compile(sums)

    def at(self, tick: Inputs) -> Any:
        """Call it once for each tick."""
        values = {"y": tick.y, "applied": tick.applied}
        values |= {"r": tick.r.reshape(-1), "pending": tick.pending.reshape(-1)}
        return self._evaluate(values, lambda *arguments: _remember(tick, *arguments))

    def at_rest(self, tick: Inputs) -> Any:
        """As it would be had the rig always stood here, on target."""
        values = {
            "y": tick.y,
            "applied": tick.applied,
            "r": tick.y[self._rig.tracked_indices * (1 + self.preview)],
            "pending": np.broadcast_to(tick.applied, tick.pending.shape).reshape(-1),
        }
        return self._evaluate(values, lambda _, feature, now: now * (feature.ticks > 0))

    def _evaluate(
        self, values: dict[str, Any], remember: Callable[[str, Feature, Any], Any]
    ) -> Any:
        for index, (feature, compiled) in enumerate(self._features):
            name, arguments = f"feature{index}", [each(values) for each in compiled]
            if function := FUNCTIONS.get(feature.function):
                values[name] = function(*arguments)
            else:
                values[name] = remember(name, feature, *arguments)
        return self._whole(values)

    def _compile(self, sums: list[Sum]) -> Callable[[dict[str, Any]], Any]:
        rig = self._rig
        sizes = {"y": len(rig.sensors), "r": (1 + self.preview) * len(rig.tracked)}
        sizes |= {"applied": len(rig.actuators), "pending": rig.delay_ticks * len(rig.actuators)}
        blocks: dict[str, Any] = {}

        def add(row: int, group: str, column: int, weight: float) -> None:
            if group not in blocks:
                blocks[group] = np.zeros((len(sums), sizes.get(group, 1)))
            blocks[group][row, column] += weight

        for row, weights in enumerate(sums):
            for (group, index), weight in weights.items():
                if group == "error":
                    add(row, "r", index, weight)
                    add(row, "y", rig.tracked_indices[index], -weight)
                elif group == "features":
                    add(row, f"feature{index}", 0, weight)
                else:
                    add(row, group, index, weight)
        offset = blocks.pop(ONE[0], np.zeros(len(sums))).ravel()
        if not blocks:
            return lambda _: offset
        matrix, has_offset = np.hstack(list(blocks.values())), offset.any()

        def evaluate(values: dict[str, Any]) -> Any:
            parts = [values[group] for group in blocks]
            product = matrix @ (np.concatenate(parts) if len(parts) > 1 else parts[0])
            return product + offset if has_offset else product

        return evaluate


def usual_terms(rig: Rig) -> list[str]:
    """Sensors, errors, the last tick's movement and the commands in flight, each of about 1."""

    def centred(term: str, low: float, high: float) -> str:
        return f"({term} - {(low + high) / 2!r}) / {(high - low) / 2!r}"

    return [
        *(centred(repr(sensor.name), *sensor.travel) for sensor in rig.sensors),
        *(f"error({sensor.name!r}) / {sensor.span / 4!r}" for sensor in rig.tracked),
        *(f"rate({sensor.name!r}) / {rig.max_rate(sensor)!r}" for sensor in rig.sensors),
        *(
            centred(f"command({actuator.name!r}, {ago})", *actuator.bounds)
            for ago in range(1, rig.delay_ticks + 2)
            for actuator in rig.actuators
        ),
    ]


def _remember(tick: Inputs, name: str, feature: Feature, now: Any) -> Any:
    if feature.function == "integral":
        total = tick.state(name, np.zeros(1)) + now
        tick.store(name, total)
        return total
    if feature.ticks == 1:
        before = tick.state(name, now)
        tick.store(name, now)
        return before
    past = tick.state(name, np.broadcast_to(now, (feature.ticks,)))
    tick.store(name, np.concatenate([past[1:], now]))
    return past[:1]
