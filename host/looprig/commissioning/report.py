"""What commissioning found: a few lines for the terminal, and one page with plots."""

import html
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from looprig.commissioning.collecting import duration
from looprig.commissioning.procedure import Outcome
from looprig.commissioning.progress import Progress, Surveyed
from looprig.commissioning.proving import PI, Proof, error_of
from looprig.plotting import Run, draw, new_figure, tracking_figure
from looprig.plotting.figures import html_picture, html_table
from looprig.plotting.tracking import label
from looprig_models.log import Log
from looprig_protocol.rig import Rig

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 1rem }}
h2 {{ margin-top: 2.5rem }} img {{ width: 100% }} pre {{ white-space: pre-wrap }}
table {{ border-collapse: collapse; margin: 1rem 0 }}
td, th {{ padding: .25rem 1.5rem .25rem 0; text-align: left; border-bottom: 1px solid #ddd }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def in_use(proof: Proof) -> str:
    """The run that shows what `looprig stream` does from now on."""
    if proof.library.worthwhile and not proof.library.paper:
        return f"{proof.winner} + L3"
    return f"{proof.winner} + inverse"


def verdict(proof: Proof) -> list[str]:
    used, baseline = (error_of(proof.tracking[name]) for name in (in_use(proof), PI))
    outcome = f"{proof.winner} passed its trial on the rig and is loaded."
    ratio = baseline.relative_to(used) ** 0.5
    share = f"{100 / ratio:.2g} %"
    tracking = f"Trajectories use {in_use(proof)}, with {share} of the PI's RMS error."
    return [*proof.rejections, outcome, *([tracking] if ratio > 1.05 else [])]


def error_table(rig: Rig, runs: Mapping[str, Run]) -> list[list[str]]:
    rows = [["RMS error", *map(label, rig.tracked)]]
    for name, run in runs.items():
        rows.append([name, *(f"{value:.3g}" for value in np.sqrt(error_of(run).mse))])
    return rows


def page(rig: Rig, outcome: Outcome, progress: Progress, checks: str) -> bytes:
    proof, times = outcome.proof, progress.rig_time_s
    parts = [
        *map(_paragraph, verdict(proof)),
        "<h2>Tracking a trajectory</h2>",
        _paragraph(
            "Measured on the rig, on a trajectory that nothing was learned from. L1 alone trails "
            "it by design, as its reference model does. Planning takes that lag away: by the "
            "model's inverse, or by the primitives (L3)."
        ),
        html_table(error_table(rig, proof.tracking)),
        html_picture(tracking_figure(rig, proof.tracking), "The trajectory under each controller"),
        "<h2>Steps of the set-point</h2>",
        _paragraph("Measured on the rig. The dashed line is the reference model's response."),
        html_table(error_table(rig, proof.steps)),
        html_picture(tracking_figure(rig, proof.steps), "Steps under each controller"),
        "<h2>Primitives</h2>",
        html_picture(_learning_figure(rig, proof), "The error of each primitive by trial"),
        "<h2>Training</h2>",
        f"<pre>{html.escape(outcome.training.text())}</pre>",
        "<h2>Exploration</h2>",
        html_picture(_log_figure(rig, outcome.log), "The data that were learned from"),
        "<h2>Fallback</h2>",
        html_table(_gains_table(rig)),
        *(_survey_parts(rig, progress.surveyed) if progress.surveyed else []),
        "<h2>Rig time</h2>",
        html_table(
            [["stage", "time"]]
            + [[stage, duration(s)] for stage, s in {**times, "all": sum(times.values())}.items()]
        ),
        "<h2>Checks before the start</h2>",
        f"<pre>{html.escape(checks)}</pre>",
    ]
    title = html.escape(f"Commissioning of {rig.name}")
    return PAGE.format(title=title, body="\n".join(parts)).encode(errors="replace")


def _paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _gains_table(rig: Rig) -> list[list[str]]:
    return [["actuator", "holds", "kp", "ki", "kd"]] + [
        [actuator.name, loop.sensor, *(f"{gain:g}" for gain in (loop.kp, loop.ki, loop.kd))]
        for actuator in rig.actuators
        if (loop := actuator.fallback)
    ]


def _survey_parts(rig: Rig, surveyed: Surveyed) -> list[str]:
    rows = [
        [label(sensor), *(f"{gain:+.3g}" for gain in gains)]
        for sensor, gains in zip(rig.sensors, surveyed.gains, strict=True)
    ]
    return [
        _paragraph(
            "These gains come from the survey, which found that one unit more of an actuator "
            f"moves the sensors by this much in {duration(surveyed.hold_s)}:"
        ),
        html_table([["", *map(label, rig.actuators)], *rows]),
    ]


def _learning_figure(rig: Rig, proof: Proof) -> Figure:
    library = proof.library
    figure, (axes,) = new_figure()
    figure.set_figheight(2.6)
    for name, costs in zip(rig.tracked_names, library.learning_curves, strict=True):
        draw(axes, range(1, len(costs) + 1), 100 * np.sqrt(costs), marker="o", label=name)
    axes.set(xlabel="trial", ylabel="RMS error (% of the bump)", ylim=(0, None), xmargin=0.05)
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.legend()
    return figure


def _log_figure(rig: Rig, log: Log) -> Figure:
    channels = [*map(label, rig.sensors), *map(label, rig.actuators)]
    figure, panels = new_figure(len(channels))
    for axes, name, values in zip(panels, channels, np.hstack([log.y, log.u]).T, strict=True):
        draw(axes, log.time_s, values, linewidth=0.7)
        axes.set_ylabel(name)
    panels[-1].set_xlabel("time (s)")
    return figure
