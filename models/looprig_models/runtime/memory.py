"""What a controller carries from tick to tick: transient state, and what it has learned."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from looprig_models.runtime.arrays import Floats
from looprig_models.runtime.description import LEARNED, NEXT, ROWS, STATE, TABLE
from looprig_models.runtime.session import Shape, carve
from looprig_protocol.errors import InputError

RowsBefore = tuple[str, NDArray[np.int64], Floats]


class Memory:
    """The graph reads `arrays` and writes beside them; `keep` then makes the new values current."""

    def __init__(self, inputs: dict[str, Shape], outputs: dict[str, Shape]) -> None:
        def of_kind(shapes: dict[str, Shape], prefix: str) -> dict[str, Shape]:
            return {name: shape for name, shape in shapes.items() if name.startswith(prefix)}

        small = of_kind(inputs, STATE) | of_kind(inputs, LEARNED)
        self._current, self.arrays = carve(small)
        written, results = carve(
            {NEXT + name: shape for name, shape in small.items()} | of_kind(outputs, NEXT + TABLE)
        )
        transient_size = sum(map(math.prod, of_kind(inputs, STATE).values()))
        self._written = written
        self._next = written[: self._current.size]
        self._transient = self._current[:transient_size], written[:transient_size]
        self._finite = np.empty(written.size, bool)
        self._all_finite = np.ones(written.size, bool).tobytes()

        self.arrays |= {name: np.zeros(shape) for name, shape in of_kind(inputs, TABLE).items()}
        rows = {name: np.zeros(shape, np.int64) for name, shape in of_kind(outputs, ROWS).items()}
        self.buffers: dict[str, NDArray[Any]] = self.arrays | results | rows
        self._table_updates = [
            (name, table, rows[ROWS + name], results[NEXT + name])
            for name, table in self.arrays.items()
            if ROWS + name in rows and NEXT + name in results
        ]
        self._undo_logs: list[list[RowsBefore]] = []

    @property
    def learned(self) -> dict[str, Floats]:
        return {name: array for name, array in self.arrays.items() if not name.startswith(STATE)}

    def keep(self, *, frozen: bool) -> bool:
        """False, and nothing is kept, if a new value is not finite or has no such row."""
        if np.isfinite(self._written, self._finite).tobytes() != self._all_finite:
            return False
        if frozen:
            self._transient[0][:] = self._transient[1]
            return True
        try:
            for name, table, rows, values in self._table_updates:
                for log in self._undo_logs:
                    log.append((name, rows.copy(), table[rows]))
                table[rows] = values
        except (IndexError, ValueError):
            return False
        self._current[:] = self._next
        return True

    def restore(self, arrays: Mapping[str, Floats]) -> None:
        for name, array in arrays.items():
            if name not in self.arrays or array.shape != self.arrays[name].shape:
                raise InputError(f"The stored state's {name!r} does not fit this controller.")
            if not np.isfinite(array).all():
                raise InputError(f"The stored state's {name!r} is not finite.")
        for name, array in arrays.items():
            self.arrays[name][...] = array

    def snapshot(self) -> Callable[[], dict[str, Floats]]:
        """Marks this moment. The result, called once from any thread, gives its arrays.

        Tables are copied only then, and the rows that changed meanwhile are put back, so the
        loop never waits for a large copy.
        """
        tables = {name: array for name, array in self.arrays.items() if name.startswith(TABLE)}
        copies = {name: array.copy() for name, array in self.arrays.items() if name not in tables}
        log: list[RowsBefore] = []
        self._undo_logs.append(log)

        def finish() -> dict[str, Floats]:
            copies.update({name: table.copy() for name, table in tables.items()})
            self._undo_logs[:] = [other for other in self._undo_logs if other is not log]
            for name, rows, values in log[::-1]:
                copies[name][rows] = values
            return copies

        return finish
