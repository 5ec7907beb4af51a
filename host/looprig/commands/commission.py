"""From a wired rig to a validated controller and its primitives, in one command.

It checks the link, finds fallback gains if the rig file has none, explores inside the limits,
trains, tries the result on the rig, learns primitives, and writes a report. It states the rig time
and asks before it moves anything. After an interruption, run it again to go on.

    looprig commission
    looprig commission --yes --explore 600 -o second-try
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import add_seed, positive
from looprig.cli.report import Report, say
from looprig.client.client import Client
from looprig.commissioning import collecting
from looprig.commissioning.gains_file import check_writable
from looprig.commissioning.progress import Folder
from looprig.text_table import aligned
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.files import write_atomically
from looprig_protocol.rig_source import read_rig_text


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-y", "--yes", action="store_true", help="do not ask before moving the rig")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("commissioning"),
        metavar="FOLDER",
        help="default: commissioning",
    )
    add("--force", action="store_true", help="start again, and replace the folder's results")
    add(
        "--explore",
        type=positive,
        metavar="SECONDS",
        help="default: 1500 ticks (15000 with --paper), or 70 time constants if longer",
    )
    add(
        "--paper", action="store_true", help="all three levels as published, which takes far longer"
    )
    add_seed(parser)
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        collecting.check_length(client.rig, arguments.explore)
        folder = Folder(arguments.output, client.rig, afresh=arguments.force)
        _check_rig(client, arguments)

        from looprig.commissioning import procedure, proving, report
        from looprig.doctor import examine

        examination = examine(arguments.rig, arguments.connect, seconds=1)
        if examination.failed:
            raise LooprigError(" ".join(examination.failures))
        options = procedure.Options(arguments.explore, arguments.seed, arguments.paper)
        _ask(client, folder, procedure.expected_rig_time(client.rig, options), arguments.yes)
        folder.begin()
        try:
            outcome = procedure.commission(client, arguments.rig, folder, options)
        except KeyboardInterrupt:
            say("Interrupted. The same command goes on from here.")
            raise
        rig, proof, progress = client.rig, outcome.proof, folder.progress
    write_atomically(folder.report, report.page(rig, outcome, progress, examination.text))
    folder.finish()

    rig_time_s = sum(progress.rig_time_s.values())
    errors = {
        name: dict(zip(rig.tracked_names, proving.error_of(each).mse, strict=True))
        for name, each in proof.tracking.items()
    }
    lines = [
        aligned(report.error_table(rig, proof.tracking)),
        *report.verdict(proof),
        f"It took {collecting.duration(rig_time_s)} of rig time. The report is {folder.report}.",
    ]
    data = {
        "report": folder.report,
        "controller": folder.controller,
        "log": folder.log,
        "winner": proof.winner,
        "in_use": report.in_use(proof),
        "mse": errors[report.in_use(proof)],
        "compared": errors,
        "rejections": proof.rejections,
        "rig_time_s": rig_time_s,
    }
    return Report(data, "\n".join(lines))


def _check_rig(client: Client, arguments: Namespace) -> None:
    status = client.status()
    if status["mode"] == "fault":
        raise LooprigError(f"{status['fault']} Mend that, and run `looprig clear`.")
    if not arguments.connect and read_rig_text(arguments.rig) != client.rig_text:
        raise InputError(
            f"{arguments.rig} has changed since the daemon read it. Run `looprig reload`."
        )
    if collecting.has_gains(client.rig):
        return
    if arguments.connect:
        raise InputError(
            "This rig has no fallback gains, and its rig file is on the other machine. Run "
            "`looprig commission` there."
        )
    if status["controller"]:
        raise InputError(
            "The loaded controller would act between the survey's pulses. Run `looprig unload`."
        )
    check_writable(arguments.rig)


def _ask(client: Client, folder: Folder, rig_time: str, yes: bool) -> None:
    rig = client.rig
    say(
        f"In rig time, commissioning {rig.name} takes {rig_time}"
        + (", less what is done already." if folder.resumed else ".")
        + f" It moves {', '.join(rig.actuator_names)}, takes {', '.join(rig.tracked_names)} over "
        "most of their range, inside the rig file's limits, and then loads a new controller."
    )
    if yes:
        return
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        say("")
        raise InputError("Nobody answered, so nothing was moved. To run unattended, add --yes.")
    if answer.strip().lower() not in ("y", "yes"):
        raise LooprigError("Nothing was moved.")
