"""Judges a controller by a trial in a process of its own, before the loop sees it."""

import subprocess

import msgspec

from looprig_daemon.supervisor.loop_process import deaf_to_signals, python_command
from looprig_models.runtime import Description
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Rig

PATIENCE_S = 45.0
LARGEST_SHARE_OF_TICK = 0.5
# A longer step would look like a hung loop, at any rate.
LONGEST_STEP_S = 0.1


class Vetting:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._trial: subprocess.Popen[bytes] | None = None

    def vet(self, content: bytes) -> tuple[Description, bool]:
        """Returns its description and whether it learns, or raises the reason to refuse it."""
        verdict = msgspec.json.decode(self._try(content))
        if "refusal" in verdict:
            raise InputError(verdict["refusal"])
        description = msgspec.convert(verdict["description"], Description)
        description.check_fits(self._rig)
        allowed_s = min(LARGEST_SHARE_OF_TICK * self._rig.period_s, LONGEST_STEP_S)
        if verdict["step_s"] > allowed_s:
            raise InputError(
                f"The controller is too slow: a step takes {verdict['step_s'] * 1e3:.3g} ms, and "
                f"this rig allows {allowed_s * 1e3:.3g} ms. Make it smaller, or lower the rate."
            )
        return description, verdict["learns"]

    def abandon(self) -> None:
        if self._trial:
            self._trial.kill()

    def _try(self, content: bytes) -> bytes:
        command, pipe = python_command("looprig_models.runtime.vetting"), subprocess.PIPE
        with deaf_to_signals():
            self._trial = trial = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        with trial:
            try:
                output, _ = trial.communicate(content, PATIENCE_S)
            except subprocess.TimeoutExpired:
                trial.kill()
        if trial.returncode:
            raise InputError(
                "The controller hung or crashed on its first steps. Look for an endless loop or "
                "a huge array in it."
            )
        return output
