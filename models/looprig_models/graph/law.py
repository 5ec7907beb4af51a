"""Turns a control law, a function from one tick to a command, into a controller file."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import onnx
from numpy.typing import ArrayLike

import looprig_models.graph.functions  # noqa: F401  (it teaches signals the numpy functions)
from looprig_models.graph.signal import Signal, example_of
from looprig_models.graph.tape import Tape
from looprig_models.runtime import description as names
from looprig_models.runtime.arrays import Floats, arrays_as_text
from looprig_models.runtime.description import Description, TransferFunction
from looprig_protocol.rig import Rig


class Prepared(NamedTuple):
    """A law may return this for the next tick, whose command is then `offset + gain @ y`.

    That command is sent before the graph runs. On taking over, it is what is applied.
    """

    offset: Any
    gain: Any = None


class Tick:
    """What a control law may read, and where it keeps things until the next tick.

    The attributes are signals, typed Any because they stand in for numpy arrays.
    """

    def __init__(self, rig: Rig, preview: int) -> None:
        self.tape = Tape()
        self.initial: dict[str, Floats] = {}
        self.outputs: dict[str, Any] = {}
        self._declared: dict[str, Signal] = {}
        actuators = len(rig.actuators)
        self.y = self._input("y", np.zeros(len(rig.sensors)))
        """The sensors."""
        self.r = self._input("r", np.zeros((1 + preview, len(rig.tracked))))
        """The reference, from this tick on."""
        self.applied = self._input("applied", np.zeros(actuators))
        """What the actuators had over the tick just ended."""
        self.pending = self._input("pending", np.zeros((rig.delay_ticks, actuators)))
        """The commands on their way; row 0 is in force from this tick."""
        self.reset = self._input("reset", np.zeros((), bool))
        """True at the tick where the controller takes over."""
        self.tracked = self.y[rig.tracked_indices]
        """The tracked sensors."""

    def state(self, name: str, seed: Any) -> Any:
        """What `store` kept at the last tick, or `seed` on taking over."""
        kept = self._declare(names.STATE, name, np.zeros(np.shape(example_of(seed))))
        self.store(name, seeded := np.where(self.reset, seed, kept))
        return seeded

    def learned(self, name: str, initial: ArrayLike) -> Any:
        """Like a state, but it outlives resets and restarts, and can be frozen."""
        self.initial[names.LEARNED + name] = array = np.array(initial, float)
        self.store(name, kept := self._declare(names.LEARNED, name, array))
        return kept

    def table(self, name: str, initial: ArrayLike) -> Any:
        """A learned array too large to copy each tick. Change it with `store_rows`."""
        self.initial[names.TABLE + name] = array = np.array(initial, float)
        return self._declare(names.TABLE, name, array)

    def store(self, name: str, value: Any) -> None:
        """Sets a state or a learned value for the next tick."""
        declared = self._find(name, names.STATE, names.LEARNED)
        self.outputs[names.NEXT + declared.name] = _shaped(value, declared.shape, name)

    def store_rows(self, name: str, rows: Any, values: Any) -> None:
        """Sets `table[rows] = values` for the next tick."""
        table = self._find(name, names.TABLE)
        self.outputs[names.ROWS + table.name] = rows.astype(np.int64)
        self.outputs[names.NEXT + table.name] = _shaped(values, rows.shape + table.shape[1:], name)

    def _find(self, name: str, *kinds: str) -> Signal:
        if name not in self._declared or not self._declared[name].name.startswith(kinds):
            ways = " or ".join(f"`{kind.removesuffix('.')}`" for kind in kinds)
            raise ValueError(f"declare {name!r} with {ways} before storing it this way")
        return self._declared[name]

    def _input(self, name: str, example: Any) -> Any:
        return Signal(self.tape, self.tape.input(name, example), example)

    def _declare(self, kind: str, name: str, example: Floats) -> Any:
        if name in self._declared:
            raise ValueError(f"{name!r} is declared twice")
        self._declared[name] = self._input(kind + name, example)
        return self._declared[name]


def build_controller(
    rig: Rig,
    law: Callable[[Tick], Any],
    *,
    kind: str = "custom",
    preview: int = 0,
    reference_model: list[TransferFunction] | None = None,
    origin: dict[str, Any] | None = None,
) -> bytes:
    """The ONNX file of `law`. The runtime clips its command to the actuators' limits."""
    tick = Tick(rig, preview)
    _give(tick, law(tick))
    outputs = {
        name: (tick.y.name_of(value), example_of(value)) for name, value in tick.outputs.items()
    }
    states = {name.removeprefix(names.NEXT) for name in outputs if name.startswith(names.NEXT)}
    model = tick.tape.model(outputs, keep=states | set(tick.initial))
    description = Description(
        kind=kind,
        rate_hz=rig.rate_hz,
        delay_ticks=rig.delay_ticks,
        sensors=rig.sensor_names,
        tracked=rig.tracked_names,
        actuators=rig.actuator_names,
        bounds=[actuator.bounds for actuator in rig.actuators],
        preview=preview,
        reference_model=reference_model,
        origin=origin or {},
    )
    metadata = {names.DESCRIPTION_KEY: msgspec.json.encode(description).decode()}
    if tick.initial:
        metadata[names.LEARNED_KEY] = arrays_as_text(tick.initial)
    onnx.helper.set_model_props(model, metadata)
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content


def _give(tick: Tick, command: Any) -> None:
    if not isinstance(command, Prepared):
        tick.outputs["u"] = _shaped(command, tick.applied.shape, "the command")
        return
    tick.state(names.OFFSET, seed=tick.applied)
    tick.store(names.OFFSET, command.offset)
    if command.gain is not None:
        tick.state(names.GAIN, seed=np.zeros((len(tick.applied), len(tick.y))))
        tick.store(names.GAIN, command.gain)


def _shaped(value: Any, shape: tuple[int, ...], name: str) -> Any:
    if isinstance(value, list | tuple):
        value = np.stack(value)
    [value] = Signal.as_type([value], np.float64)
    if value.shape != shape:
        raise ValueError(f"{name} has shape {value.shape}; give it shape {shape}")
    return value
