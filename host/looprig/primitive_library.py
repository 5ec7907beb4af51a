"""Where primitives are kept: on the user's computer, under their controller's digest."""

from pathlib import Path
from typing import TYPE_CHECKING

from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.primitives.library import Library
from looprig_protocol.files import write_atomically
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig import Rig

if TYPE_CHECKING:
    from looprig.client.client import Client


def library_file(rig: Rig, digest: str, *, paper: bool = False) -> Path:
    """Not in the daemon's folder, which may be a service's or on another machine."""
    name = f"{digest}.paper.json" if paper else f"{digest}.json"
    return RigPaths(rig.name, own=True).state / "primitives" / name


def load_library(rig: Rig, digest: str | None, *, paper: bool = False) -> Library | None:
    if digest is None or not (file := library_file(rig, digest, paper=paper)).exists():
        return None
    return Library.decode(file.read_bytes(), file)


def store_library(rig: Rig, digest: str, library: Library) -> Path:
    file = library_file(rig, digest, paper=library.paper)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, library.encode())
    return file


def planner_for(client: "Client") -> PreviewFilter | None:
    """The best planner known for the running controller, or None if it has no primitives."""
    library = load_library(client.rig, client.request("describe")["digest"])
    return library.planner([sensor.limits for sensor in client.rig.tracked]) if library else None
