"""Plays a trajectory on a rig, and says how it is going."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from looprig.cli.report import named_values, say
from looprig.client.client import Client
from looprig.client.playback import Playback
from looprig.client.samples import Samples
from looprig.streaming.band import Band, played
from looprig.streaming.trajectory import Trajectory
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.runtime.arrays import Floats
from looprig_protocol.rig import Rig

PLANS = ("auto", "inverse", "none")
UNNOTICED_LEAD_IN_TICKS = 2


def resting_values(client: Client) -> dict[str, float]:
    """Each tracked sensor's set-point, or where it is if it has none."""
    status = client.status()
    known = (item for group in ("sensors", "targets") for item in status[group].items())
    return {name: value for name, value in known if value is not None}


def play(
    client: Client,
    trajectory: Trajectory,
    on_samples: Callable[[Samples], None],
    *,
    held: Mapping[str, float],
    plan: str = "auto",
    replace: bool = False,
    band: Band | None = None,
) -> float:
    """Returns the length of the lead-in. Any exception aborts the stream on its way out."""
    rig, as_planned = client.rig, trajectory.planned and plan == "auto"
    chunks = trajectory.chunks if as_planned else trajectory.targets(rig, held)
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if as_planned:
        say("Playing the references that are planned in the file.")
        playback = Playback(client, "tracking", chunks, replace=replace or bool(band))
    else:
        planner = _planner(client, plan)
        playback = client.stream(chunks, planner=planner, replace=replace or bool(band))
    announced = False
    with contextlib.ExitStack() as stack:
        if band:
            stack.enter_context(band.reached(first[0, : len(rig.tracked)], replace))
        show_progress = stack.enter_context(_progress(trajectory, rig.rate_hz))
        for samples in stack.enter_context(contextlib.closing(played(playback))):
            if not announced and playback.lead_in_s is not None:
                announced = True
                _announce(client.rig, trajectory, playback.lead_in_s, first[0])
            on_samples(samples)
            show_progress(len(samples))
            if band:
                band.keep(samples)
    return playback.lead_in_s or 0.0


def _planner(client: Client, plan: str) -> PreviewFilter | None:
    """None leaves the choice to the client."""
    if plan == "auto":
        return None
    controller = client.controller() if plan == "inverse" else None
    model = controller.reference_model if controller else None
    return PreviewFilter.inverse_of(model, len(client.rig.tracked))


def _announce(rig: Rig, trajectory: Trajectory, lead_in_s: float, first_row: Floats) -> None:
    start = dict(zip(rig.tracked_names, first_row.tolist(), strict=False))
    length = f", {trajectory.duration_s:g} s" if trajectory.duration_s else ""
    held = [f"; {x} holds at {start[x]:.4g}" for x in start if x not in trajectory.moving]
    say(f"Playing {trajectory.source}{length}{''.join(held)}.")
    if round(lead_in_s * rig.rate_hz) > UNNOTICED_LEAD_IN_TICKS:
        say(f"Lead-in: {lead_in_s:.3g} s to reach the first row, {named_values(start)}.")


@contextlib.contextmanager
def _progress(trajectory: Trajectory, rate_hz: float) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the number of ticks just played."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    of_all = f" of {trajectory.duration_s:.1f}" if trajectory.duration_s else ""
    name = TextColumn("{task.description}", markup=False)
    clock = TextColumn(f"{{task.completed:.1f}}{of_all} s")
    console = Console(stderr=True)
    with Progress(name, BarColumn(), clock, console=console, transient=True) as progress:
        task = progress.add_task(Path(trajectory.source).name, total=trajectory.duration_s)
        yield lambda ticks: progress.advance(task, ticks / rate_hz)
