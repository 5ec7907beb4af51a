"""A controller file, stepped one tick at a time. The meaning of a tick is written only here."""

import contextlib
import math
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from looprig_models.runtime.arrays import Floats, arrays_from_text
from looprig_models.runtime.description import (
    GAIN,
    LEARNED_KEY,
    OFFSET,
    STATE,
    Description,
    digest_of,
)
from looprig_models.runtime.memory import Memory
from looprig_models.runtime.session import bind, carve, fixed_shapes, open_session
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.files import read_controller_file


class ControllerFault(LooprigError):
    """The controller cannot go on, and the fallback must take over."""


class Controller:
    """Use `reset` and `step`. A loop that is short of time uses `compute` and `commit` instead.

    A graph that prepares each command a tick ahead runs in `commit`, and any other in `compute`.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.digest = digest_of(content)
        session = open_session(content)
        metadata = session.get_modelmeta().custom_metadata_map
        self.description = about = Description.from_metadata(metadata)
        self.preview: int = about.preview
        """How many future rows of the reference it reads."""
        self.frozen = False
        """While true, it learns nothing."""

        sensors, actuators = len(about.sensors), len(about.actuators)
        # Row 0 of the queue was in force over the last tick; the others are on their way.
        self._measured, views = carve(
            {"y": (sensors,), "queue": (1 + about.delay_ticks, actuators)}
        )
        self._y, self._queue = views["y"], views["queue"]
        self.window = np.zeros((1 + about.preview, len(about.tracked)))
        """The reference, from this tick on."""
        self._resetting = np.ones((), bool)
        self._u = np.zeros(actuators)
        outputs = fixed_shapes(session.get_outputs())
        self._memory = Memory(fixed_shapes(session.get_inputs()), outputs)
        self._prepared = None if "u" in outputs else _prepared(self._memory, actuators, sensors)
        if LEARNED_KEY in metadata:
            self._memory.restore(arrays_from_text(metadata[LEARNED_KEY]))
        signals = {"y": self._y, "r": self.window, "reset": self._resetting, "u": self._u}
        inputs = {"applied": self._queue[0], "pending": self._queue[1:]}
        self._run = bind(session, signals | inputs | self._memory.buffers)

        # Slicing numpy arrays costs more than a small graph does, so the tick uses raw views.
        self._write_measured = struct.Struct(f"{sensors + actuators}d").pack_into
        self._write_command = struct.Struct(f"{actuators}d").pack_into
        self._queue_bytes = self._queue.data.cast("B")
        self._measured_values = self._measured.data
        self._row_bytes = 8 * actuators

    @classmethod
    def load(cls, path: Path | str) -> "Controller":
        return cls(read_controller_file(Path(path)))

    def reset(self, y: ArrayLike, u: ArrayLike) -> None:
        """Take over from these sensor and actuator values. What was learned is kept."""
        _assign(self._y, y, "y")
        _assign(self._queue[0], u, "u")
        self._queue[1:] = self._queue[0]
        self._resetting[()] = True

    def step(self, y: ArrayLike, r: ArrayLike, applied: ArrayLike | None = None) -> Floats:
        """The command for `delay_ticks` from now.

        `applied` is what the actuators had over the last tick. Without it, the controller
        assumes that its own commands were applied.
        """
        _assign(self._y, y, "y")
        _assign(self.window, r, "r")
        if applied is not None:
            _assign(self._queue[0], applied, "applied")
        command = self._command()
        self.commit(command)
        return np.array(command)

    def compute(self, y: Sequence[float], applied: Sequence[float]) -> list[float]:
        """The first half of a step, for the reference that is in `window`."""
        self._write_measured(self._measured_values, 0, *y, *applied)
        return self._command()

    def commit(self, command: Sequence[float]) -> None:
        """The second half, which can wait until `command` has been sent."""
        if self._prepared:
            self._evaluate()
        queue, row = self._queue_bytes, self._row_bytes
        queue[:-row] = queue[row:]
        self._write_command(queue, len(queue) - row, *command)
        self._resetting[()] = False
        if not self._memory.keep(frozen=self.frozen):
            raise ControllerFault(
                "The controller's state is no longer finite, or has left its table."
            )

    def warm_up(self) -> None:
        """Runs the graph and keeps nothing, since the first runs allocate and are slow."""
        for _ in range(3):
            with contextlib.suppress(RuntimeError):
                self._run()

    def push_reference(self, row: Sequence[float]) -> None:
        """Moves `window` on by a tick; `row` is the reference for `preview` ticks later."""
        if self.preview:
            self.window[:-1] = self.window[1:]
        self.window[-1] = row

    def _evaluate(self) -> None:
        try:
            self._run()
        except RuntimeError as error:
            raise ControllerFault(f"The controller failed: {error}") from None

    def _command(self) -> list[float]:
        command: list[float]
        if not self._prepared:
            self._evaluate()
            command = self._u.tolist()
        elif self._resetting:
            command = self._queue[0].tolist()
        else:
            offset, gain = self._prepared
            command = offset.tolist()
            for index, row in enumerate(gain.tolist()):
                command[index] += sum(map(operator.mul, row, self._measured_values))
        if not math.isfinite(sum(command)):
            raise ControllerFault(f"The controller's output is not finite: {command}.")
        for index, (low, high) in enumerate(self.description.bounds):
            if not low <= command[index] <= high:
                command[index] = low if command[index] < low else high
        return command

    @property
    def learned(self) -> dict[str, Floats]:
        """The live arrays that it has learned, by name."""
        return self._memory.learned

    def snapshot(self) -> Callable[[], dict[str, Floats]]:
        """Marks all of its state between two ticks. Call the result, from any thread, for it."""
        tick = {name: array.astype(float) for name, array in self._tick_state().items()}
        finish = self._memory.snapshot()
        return lambda: tick | finish()

    def restore(self, arrays: Mapping[str, Floats]) -> None:
        """Takes a snapshot back, or only the learned part of one."""
        tick = self._tick_state()
        self._memory.restore({name: each for name, each in arrays.items() if name not in tick})
        for name in tick.keys() & arrays.keys():
            tick[name][...] = arrays[name]

    def _tick_state(self) -> dict[str, np.ndarray]:
        return {"queue": self._queue, "window": self.window, "resetting": self._resetting}


def _prepared(memory: Memory, actuators: int, sensors: int) -> tuple[Floats, Floats]:
    """The live offset and gain of the next command. A graph may leave out the gain."""
    no_rows = np.zeros((0, sensors))
    offset, gain = (memory.arrays.get(STATE + name, no_rows) for name in (OFFSET, GAIN))
    if offset.shape != (actuators,) or gain.shape not in (no_rows.shape, (actuators, sensors)):
        raise InputError("The controller's graph gives no command. Make it again.")
    return offset, gain


def _assign(buffer: Floats, values: ArrayLike, name: str) -> None:
    values = np.asarray(values)
    if values.shape != buffer.shape and values.squeeze().shape != buffer.squeeze().shape:
        raise InputError(f"`{name}` has shape {values.shape}; give it shape {buffer.shape}.")
    buffer[...] = values.reshape(buffer.shape)
