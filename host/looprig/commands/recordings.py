"""List a rig's recordings, or fetch one.

The daemon records whenever its board is connected. `plot`, `export`, `replay` and `inspect` take
these names, or `latest`. The files open in Foxglove and PlotJuggler.

    looprig recordings
    looprig recordings --download latest -o run.mcap
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mcap.reader import SeekingReader

from looprig.cli.connecting import add_daemon
from looprig.cli.options import add_optional_output
from looprig.cli.report import Report
from looprig.recordings.shelf import content_of, find_recording, list_recordings
from looprig.text_table import aligned
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output, write_atomically


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--download", metavar="NAME", help="copy this one, or `latest`, to here")
    add_optional_output(parser, "default: its own name")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    if arguments.download:
        return _download(arguments)
    if arguments.output:
        raise InputError("-o names the copy of one recording. Add --download NAME.")
    listed = list_recordings(arguments)
    if not listed:
        return Report({"recordings": []}, "None yet. The daemon records whenever it runs.")
    rows = [["name", "size", "lasts" if "path" in listed[0] else ""]]
    for entry in listed:
        lasts = ""
        if "path" in entry:
            entry["duration_s"] = seconds = _duration_s(entry["path"])
            lasts = "not closed" if seconds is None else f"{seconds:,.1f} s"
        rows.append([entry["name"], f"{entry['bytes'] / 1e6:,.2f} MB", lasts])
    folder = f"\nThey are in {listed[0]['path'].parent}." if "path" in listed[0] else ""
    return Report({"recordings": listed}, aligned(rows) + folder)


def _download(arguments: Namespace) -> Report:
    entry = find_recording(arguments.download, arguments)
    # The name is the daemon's word, and must not choose a folder here.
    output = arguments.output or Path(Path(entry["name"]).name)
    check_output(output, force=arguments.force)
    write_atomically(output, content := content_of(entry, arguments))
    return Report({"file": output, "bytes": len(content)}, f"Saved {entry['name']} as {output}.")


def _duration_s(path: Path) -> float | None:
    """From the index at the file's end, which only a closed file has."""
    try:
        with path.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=2**26).get_summary()
    except Exception:  # An open file's last bytes can lead the reader anywhere.
        return None
    counts = summary.statistics if summary else None
    return (counts.message_end_time - counts.message_start_time) / 1e9 if counts else None
