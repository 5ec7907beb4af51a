"""The folder of one commissioning: its results, and how far it has got."""

import hashlib
import shutil
from pathlib import Path

import msgspec

from looprig.commissioning.journal import Journal
from looprig_protocol.errors import InputError
from looprig_protocol.files import write_atomically
from looprig_protocol.rig import Rig

FORMAT = 1


class Surveyed(msgspec.Struct, frozen=True):
    gains: list[list[float]]
    hold_s: float


class Explored(msgspec.Struct, frozen=True):
    rest: list[float]
    amplitude: list[float]
    asked_s: float | None


class Progress(msgspec.Struct):
    rig: str
    """A digest of the rate, the delay and the channels."""
    format: int = FORMAT
    rig_time_s: dict[str, float] = {}
    surveyed: Surveyed | None = None
    explored: Explored | None = None


class Folder:
    def __init__(self, path: Path, rig: Rig, *, afresh: bool) -> None:
        """Changes nothing yet, since the user may still say no."""
        self.path, self._afresh = path, afresh
        self.report, self.log = path / "report.html", path / "exploration.mcap"
        self.controller, self._unfinished = path / "controller.onnx", path / "unfinished"
        self._state = self._unfinished / "progress.json"
        self.progress = Progress(_fingerprint(rig))
        if (path.exists() and not path.is_dir()) or not path.absolute().parent.is_dir():
            raise InputError(f"Cannot make the folder {path}. Name another with -o.")
        self.resumed = self._state.exists() and not afresh
        if self.resumed:
            self.progress = self._stored()
        elif not afresh and any(each.exists() for each in (self.report, self.log, self.controller)):
            raise InputError(
                f"{path} holds an earlier commissioning. Name another folder with -o, or replace "
                "it with --force."
            )

    def begin(self) -> None:
        if self._afresh and self._state.exists():
            shutil.rmtree(self._unfinished)
        self._unfinished.mkdir(parents=True, exist_ok=True)
        self.save()

    def save(self) -> None:
        write_atomically(self._state, msgspec.json.encode(self.progress))

    def journal(self, stage: str) -> Journal:
        return Journal(self._unfinished / stage)

    def finish(self) -> None:
        shutil.rmtree(self._unfinished)

    def _stored(self) -> Progress:
        try:
            stored = msgspec.json.decode(self._state.read_bytes(), type=Progress)
        except msgspec.DecodeError:
            stored = Progress("damaged")
        if (stored.format, stored.rig) != (FORMAT, self.progress.rig):
            raise InputError(
                f"The unfinished commissioning in {self.path} does not match this rig file. "
                "Start again with --force, or in another folder with -o."
            )
        return stored


def _fingerprint(rig: Rig) -> str:
    """Gains and the reference model may be mended between two attempts; the data still hold."""
    channels = [(each.name, each.range) for each in rig.sensors]
    channels += [(each.name, each.range) for each in rig.actuators]
    facts = (rig.name, rig.rate_hz, rig.delay_ticks, rig.tracked_names, channels)
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
