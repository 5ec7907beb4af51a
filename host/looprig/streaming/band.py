"""Makes a trajectory wait for a slow rig: at its start, and wherever the rig falls behind."""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping

import numpy as np

from looprig.cli.report import say
from looprig.client.client import Client
from looprig.client.samples import Samples
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import LooprigError

LOCK_STEP_WAIT_S = 1.0
HOLD_ROWS = 64


class Band:
    """`widths` says how far each sensor may be from the trajectory."""

    def __init__(self, client: Client, widths: Mapping[str, float], timeout_s: float) -> None:
        self._client, self._rig, self._timeout_s = client, client.rig, timeout_s
        self._widths = np.array([widths.get(name, np.inf) for name in self._rig.tracked_names])
        self._paused_at: int | None = None
        self.waited_s = 0.0

    @contextlib.contextmanager
    def reached(self, first_row: Floats, replace: bool) -> Iterator[None]:
        """Holds the row until the rig is near it. The trajectory must then replace that stream.

        A set-point would do the same, but it would leave a heater on if this program were killed.
        """
        say("Waiting for the rig to come within the band.")
        rows = itertools.repeat(np.tile(first_row, (HOLD_ROWS, 1)))
        holding = played(self._client.stream(rows, replace=replace))
        with contextlib.closing(holding):
            for samples in holding:
                self.waited_s += len(samples) * self._rig.period_s
                if len(samples):
                    if self._is_near(samples.error[-1]):
                        break
                    self._check_patience(self.waited_s, samples.error[-1])
            yield

    def keep(self, samples: Samples) -> None:
        """Call it with each batch played. It pauses the stream while the rig is outside."""
        if self._paused_at is not None:
            self._resume_if_near(self._paused_at)
        elif len(samples) and not self._is_near(samples.error[-1]):
            with contextlib.suppress(LooprigError):  # The stream may just have ended.
                self._client.pause()
                self._paused_at = self._client.status()["tick"]

    def _resume_if_near(self, paused_at: int) -> None:
        if self._client.status()["lock_step"]:
            self._client.wait(LOCK_STEP_WAIT_S)  # There, a paused stream stops the clock.
        status = self._client.status()
        if not status["stream"]:
            return
        paused_s = (status["tick"] - paused_at) * self._rig.period_s
        pairs = [(status["sensors"][x], status["targets"][x]) for x in self._rig.tracked_names]
        error = np.subtract(*np.array(pairs, float).T)
        if not self._is_near(error):
            return self._check_patience(paused_s, error)
        self._client.resume()
        self._paused_at, self.waited_s = None, self.waited_s + paused_s

    def _is_near(self, error: Floats) -> bool:
        return not (np.abs(error) > self._widths).any()

    def _check_patience(self, waited_s: float, error: Floats) -> None:
        if waited_s > self._timeout_s:
            at = int((np.abs(error) > self._widths).argmax())
            raise LooprigError(
                f"After {self._timeout_s:g} s, {self._rig.tracked_names[at]} was still "
                f"{abs(error[at]):.3g} from the trajectory, so it was aborted. Check the rig, or "
                "raise --band or --band-timeout."
            )


def played(playback: Iterable[Samples]) -> Generator[Samples, None, None]:
    """Closing this aborts the stream at once, and not when it is collected."""
    yield from playback
