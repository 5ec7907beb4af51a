"""Explore the rig inside its limits, and record data to train on.

A PID with the fallback's gains follows random steps, while random offsets are added to its
commands. A rig with no gains is first surveyed with small pulses. The rig is left as it was found.

    looprig collect
    looprig collect --for 1500 -o long.mcap
    looprig collect --loaded -o log.csv
"""

import contextlib
from argparse import ArgumentParser, Namespace

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import add_optional_output, add_seed, positive, unused_name
from looprig.cli.report import Report, say
from looprig.client.client import Client
from looprig.commissioning import collecting
from looprig.commissioning.live_trials import LiveTrials, armed, borrowing
from looprig_protocol.errors import InputError
from looprig_protocol.files import check_output


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_optional_output(parser, ".mcap or .csv; default: data.mcap")
    add(
        "--for",
        dest="seconds",
        type=positive,
        metavar="SECONDS",
        help="default: 3000 ticks, or 70 time constants if longer",
    )
    add("--loaded", action="store_true", help="explore under the loaded controller")
    add_seed(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    path = arguments.output or unused_name("data.mcap", force=False)
    if path.suffix.lower() not in collecting.LOG_FORMATS:
        raise InputError(f"Cannot write a log as {path}. End its name in .mcap or .csv.")
    check_output(path, force=arguments.force)
    with connect(arguments) as client, contextlib.ExitStack() as session:
        collecting.check_length(client.rig, arguments.seconds)
        trials, finished = LiveTrials(client), False
        try:
            _begin(client, session, arguments.loaded)
            collecting.explore(trials, arguments.seconds, arguments.seed)
            finished = True
        finally:
            session.close()
            if trials.played:
                samples = collecting.joined(client.rig, trials.played)
                collecting.write_log(path, client, samples)
                if not finished:
                    say(f"The first {collecting.duration(trials.seconds)} are in {path}.")
    covered = {
        name: [values.min(), values.max()]
        for name, values in zip(samples.rig.sensor_names, samples.sensors.T, strict=True)
    }
    ranges = ", ".join(f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in covered.items())
    return Report(
        {"file": path, "rows": len(samples), "duration_s": trials.seconds, "covered": covered},
        f"Recorded {collecting.duration(trials.seconds)}, covering {ranges}.\n"
        f"Next: looprig train aivi {path} -o aivi.onnx",
    )


def _begin(client: Client, session: contextlib.ExitStack, under_loaded: bool) -> None:
    """Arms the rig under the controller that explores, until `session` ends."""
    from looprig_models.pid import build_pid

    rig, is_loaded = client.rig, client.controller() is not None
    if under_loaded and not is_loaded:
        raise InputError("No controller is loaded. Load one, or leave --loaded out.")
    if collecting.has_gains(rig) and not under_loaded:
        session.enter_context(borrowing(client, build_pid(rig)))
    session.enter_context(armed(client))
    if not (collecting.has_gains(rig) or is_loaded):
        from looprig_models.exploration.survey import survey_rig

        say("The rig file has no fallback gains, so small pulses come first.")
        loops = survey_rig(LiveTrials(client)).loops
        session.enter_context(borrowing(client, build_pid(rig, loops)))
