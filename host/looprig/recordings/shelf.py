"""A rig's recordings, on this computer or behind a daemon."""

import io
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from looprig.cli.connecting import connect
from looprig.cli.report import say
from looprig.recordings.reading import Recording, parse_recording, read_recording
from looprig_protocol.errors import InputError
from looprig_protocol.paths import RigPaths
from looprig_protocol.rig_source import read_rig_name

LATEST = "latest"
RECORDING_HELP = "a file, a name from `looprig recordings`, or `latest`, which is the default"


def add_recording(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recording", nargs="?", default=LATEST, metavar="RECORDING", help=RECORDING_HELP
    )


def list_recordings(arguments: Namespace) -> list[dict[str, Any]]:
    """Oldest first, each with its `name` and `bytes`, and its `path` if it is on this computer."""
    if arguments.connect:
        with connect(arguments) as client:
            return list(client.request("recordings")["recordings"])
    files = sorted(RigPaths(read_rig_name(arguments.rig)).recordings.glob("*.mcap"))
    return [{"name": file.name, "bytes": file.stat().st_size, "path": file} for file in files]


def find_recording(name: str, arguments: Namespace) -> dict[str, Any]:
    listed = list_recordings(arguments)
    for entry in reversed(listed):
        is_latest = name == LATEST and entry["bytes"]  # A new file is empty for a moment.
        if is_latest or name in (entry["name"], entry["name"].removesuffix(".mcap")):
            return dict(entry)
    if name == LATEST:
        raise InputError("This rig has no recordings yet. The daemon records whenever it runs.")
    raise InputError(f"There is no file or recording {name!r}. `looprig recordings` lists them.")


def content_of(entry: dict[str, Any], arguments: Namespace) -> bytes:
    if "path" in entry:
        return Path(entry["path"]).read_bytes()
    content = bytearray()
    with connect(arguments) as client:
        # One that is still growing would never end.
        while len(content) < entry["bytes"]:
            piece = client.request("download", name=entry["name"], offset=len(content))["content"]
            if not piece:
                break
            content += piece
    return bytes(content)


def load_recording(name: str, arguments: Namespace) -> Recording:
    """A file needs no rig file and no daemon."""
    has_shelf = arguments.connect or arguments.rig.exists() or name == LATEST
    if Path(name).exists() or not has_shelf:
        return read_recording(name)
    entry = find_recording(name, arguments)
    return parse_recording(io.BytesIO(content_of(entry, arguments)), entry["name"])


def open_recording(name: str, arguments: Namespace) -> Recording:
    """For a command that needs samples, and should say if some may be missing."""
    recording = load_recording(name, arguments)
    if not len(recording.samples):
        raise InputError(f"{recording.source} holds no samples. See `looprig recordings`.")
    # The daemon's own last file is open as a rule; a copy that is not closed was cut off.
    if recording.caveat and (recording.damaged_records or Path(name).exists()):
        say(recording.caveat)
    return recording
