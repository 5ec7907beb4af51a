"""Run a recording through its controller again, or through another one.

The recorded controller must give the recorded commands to the last bit; if not, the status is 1.
Another controller sees the same samples and references, and moves nothing.

    looprig replay
    looprig replay run.mcap --controller candidate.onnx --plot commands.png
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from looprig.cli.connecting import add_daemon
from looprig.cli.options import add_optional_output
from looprig.cli.report import Report, named_values
from looprig.client.samples import Samples
from looprig.plotting import check_figure_output, draw, new_figure, save_figure
from looprig.plotting.tracking import label
from looprig.recordings.columns import TIME
from looprig.recordings.replay import replay_other, replay_recorded
from looprig.recordings.shelf import add_recording, open_recording
from looprig.spreadsheet import csv_bytes
from looprig_models.runtime import Controller
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.recording import Flag


def add_arguments(parser: ArgumentParser) -> None:
    add_recording(parser)
    add = parser.add_argument
    add("--controller", type=Path, metavar="FILE.onnx", help="default: the recorded ones")
    add_optional_output(parser, "write both sets of commands, as CSV")
    add("--plot", type=Path, metavar="FILE", help="draw them, as .png, .pdf, .svg or .html")
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    if arguments.output:
        check_output(arguments.output, force=arguments.force)
    if arguments.plot:
        check_figure_output(arguments.plot, force=arguments.force)
    other = Controller.load(arguments.controller) if arguments.controller else None
    recording = open_recording(arguments.recording, arguments)
    samples, names = recording.samples, recording.rig.actuator_names
    if other:
        commands = replay_other(samples, other)
        replayed, recorded, skipped = ~np.isnan(commands[:, 0]), _commanded(samples), 0
        nothing = "Nothing was followed in {}, so a controller has no reference to work on."
    else:
        (commands, replayed), recorded = replay_recorded(recording), samples.command
        skipped = int(np.count_nonzero(samples.flags & Flag.STEPPED) - replayed.sum())
        nothing = "No controller ran in {}. Name one to try with --controller FILE.onnx."
    if not replayed.any():
        nothing = "The controller or its checkpoint is missing from {}." if skipped else nothing
        raise InputError(nothing.format(recording.source))
    _save(samples, replayed, recorded, commands, arguments)

    differs = replayed & ((commands != recorded) & ~np.isnan([commands, recorded]).all(0)).any(1)
    gaps = np.abs(np.nan_to_num(commands - recorded))[replayed]
    largest = dict(zip(names, gaps.max(axis=0).tolist(), strict=True))
    rms = dict(zip(names, np.sqrt((gaps**2).mean(axis=0)).tolist(), strict=True))
    first_s = float(samples.t[differs.argmax()]) if differs.any() else None
    text = f"All {len(gaps):,} commands came out exactly as recorded."
    if first_s is not None:
        text = (
            f"{differs.sum():,} of {len(gaps):,} commands differ, the first at {first_s:g} s.\n"
            f"Largest difference: {named_values(largest)}\nRms difference: {named_values(rms)}"
        )
    if skipped:
        text += f"\n{skipped:,} more could not be replayed: their checkpoint is not in the file."
    data = {"exact": first_s is None, "ticks": len(gaps), "skipped_ticks": skipped}
    differences = {"first_difference_s": first_s, "max_difference": largest, "rms_difference": rms}
    return Report(data | differences, text, first_s is not None and not other)


def _commanded(samples: Samples) -> Floats:
    """Where the fallback drove, what it applied when a command would have come into force."""
    later = np.minimum(np.arange(len(samples)) + samples.rig.delay_ticks + 1, len(samples) - 1)
    return np.where(np.isnan(samples.command), samples.applied[later], samples.command)


def _save(
    samples: Samples,
    replayed: NDArray[np.bool_],
    recorded: Floats,
    commands: Floats,
    arguments: Namespace,
) -> None:
    actuators = samples.rig.actuators
    if arguments.output:
        names = [f"{kind}.{x.name}" for kind in ("recorded", "replayed") for x in actuators]
        values = np.column_stack([samples.t, recorded, commands])[replayed]
        write_atomically(arguments.output, csv_bytes([TIME, *names], values))
    if arguments.plot:
        figure, panels = new_figure(len(actuators), title=samples.rig.name)
        for axes, actuator, old, new in zip(panels, actuators, recorded.T, commands.T, strict=True):
            draw(axes, samples.t, old, label="recorded")
            draw(axes, samples.t, new, label="replayed", linestyle="--")
            axes.set_ylabel(label(actuator))
        panels[-1].set_xlabel("time (s)")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        save_figure(figure, arguments.plot, force=arguments.force)
