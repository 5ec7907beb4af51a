"""Say how a table, a recording or a controller is read.

It needs no rig file. The options for tables mean the same to `train` and `stream`.

    looprig inspect log.csv
    looprig inspect log.csv --time 3 --time-unit ms
    looprig inspect aivi.onnx --json
    looprig inspect latest
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from looprig.cli.connecting import add_daemon
from looprig.cli.report import Report, named_values
from looprig.tables import TableOptions, add_table_options, open_table
from looprig.tables.formats import MCAP_START, first_bytes
from looprig.tables.matching import column_called
from looprig.tables.summary import summarise
from looprig.text_table import aligned

# An ONNX file opens with the field that holds its version.
ONNX_START = b"\x08"
MOST_LISTED = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="- for a pipe; `latest` for the rig's last recording",
    )
    add_daemon(parser)
    add_table_options(parser)


def run(arguments: Namespace) -> Report:
    path = arguments.file
    start, ending = first_bytes(path), path.suffix.lower()
    if start.startswith(ONNX_START) or ending == ".onnx":
        return _controller(path)
    if start.startswith(MCAP_START) or ending == ".mcap":
        return _recording(path, arguments)
    if str(path) == "latest" and not start:
        return _recording(path, arguments)
    return _table(path, TableOptions.of(arguments))


def _table(path: Path, options: TableOptions) -> Report:
    table = open_table(path, options)
    mapped = {x: column_called(y, table.all_columns, table.source) for x, y in options.map}
    about = summarise(table)
    lines = [f"{table.source}: {about['rows']:,} rows; {about['form']}."]
    if about["duration_s"] is not None:
        pace = ""
        if about["usual_step_s"]:
            pace = f", in steps of {about['usual_step_s']:.4g} s"
            pace += f" (the longest {about['longest_step_s']:.4g} s)"
        origin = about["time"] or "from --row-rate"
        lines.append(f"Time: {origin}. It lasts {about['duration_s']:.7g} s{pace}.")
    lines.append(_columns(about["columns"]))
    lines += [f"{name} comes from {column}." for name, column in mapped.items()]
    lines += [f"Left out: {', '.join(about['ignored'])}."] if about["ignored"] else []
    return Report(about, "\n".join([*lines, *about["warnings"]]))


def _columns(columns: list[dict[str, Any]]) -> str:
    rows = [["column", "name", "unit", "min", "max"]]
    rows += [
        [str(x.get("number", "")), x["name"], x["unit"], f"{x['min']:.7g}", f"{x['max']:.7g}"]
        for x in columns
    ]
    return aligned(rows if rows[-1][0] else [row[1:] for row in rows])


def _recording(path: Path, arguments: Namespace) -> Report:
    from looprig.recordings.shelf import load_recording
    from looprig.recordings.summary import summarise_recording

    recording = load_recording(str(path), arguments)
    about = summarise_recording(recording)
    modes = [f"{s:.6g} s in {mode}" for mode, s in about["seconds_in_mode"].items() if s]
    lines = [
        f"{recording.source}: {about['rig']!r} at {about['rate_hz']:g} Hz, {about['rows']:,} "
        f"samples, {about['lost_ticks']:,} lost.",
        *([f"From {about['started']}: {', '.join(modes)}."] if modes else []),
        _columns(about["columns"]),
        f"Controllers: {', '.join(about['controllers']) or 'none'}.",
    ]
    runs = [["run", "from (s)", "lasts (s)", "mode", "mean square error"]]
    for number, x in list(enumerate(about["runs"], 1))[-MOST_LISTED:]:
        times = f"{x['at_s']:.7g}", f"{x['duration_s']:.7g}"
        runs.append([str(number), *times, x["mode"], named_values(x["mse"], 3)])
    lines += [aligned(runs)] if about["runs"] else []
    for event in about["events"][-MOST_LISTED:]:
        what = event["event"].replace("_", " ")
        lines.append(aligned([[f"At {event['at_s']:.7g} s, {what}: {event.get('reason', '')}"]]))
    return Report(about, "\n".join([*lines, *about["warnings"]]))


def _flattened(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Nested settings as dotted keys, without those that are unset."""
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(f"{path}.{key}" if path else key, each)
    elif value is not None:
        yield path, (f"{value:.6g}" if isinstance(value, float) else str(value))[:100]


def _controller(path: Path) -> Report:
    import msgspec

    from looprig_models.runtime import Controller

    controller = Controller.load(path)
    about = controller.description
    learned = {name: list(array.shape) for name, array in controller.learned.items()}
    limits = zip(about.actuators, about.bounds, strict=True)
    lags = zip(about.tracked, about.reference_model or [], strict=False)
    rows = {
        "kind": about.kind,
        "digest": controller.digest,
        "made for": f"{about.rate_hz:g} Hz, with a delay of {about.delay_ticks} tick(s)",
        "sensors": ", ".join(x + " (tracked)" * (x in about.tracked) for x in about.sensors),
        "actuators": ", ".join(f"{name} ({low:g} to {high:g})" for name, (low, high) in limits),
        "preview": f"{about.preview} tick(s)",
        "model's lag": ", ".join(f"{x} {m.lag_ticks / about.rate_hz:.3g} s" for x, m in lags),
        "learns": ", ".join(name.partition(".")[2] for name in learned),
    }
    rows |= {key: text for key, text in _flattened("", about.origin) if key not in rows}
    data = msgspec.to_builtins(about) | {"digest": controller.digest, "learned": learned}
    return Report(data, aligned([[key, text] for key, text in rows.items() if text]))
