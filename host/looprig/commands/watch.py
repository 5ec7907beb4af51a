"""Follow the rig live in the terminal: charts, the mode, and anything that is wrong.

It only looks, and goes on through a restart of the daemon. Into a file or a pipe it writes a
line each second. With --json it prints the status at its end.

    looprig watch
    looprig watch --window 60
    looprig watch --for 30 > values.txt
"""

import contextlib
import math
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import positive
from looprig.cli.report import Report, named_values
from looprig.watching.history import KEPT_TICKS
from looprig.watching.monitor import Monitor, View
from looprig.watching.screen import screen
from looprig.watching.summary import summarise
from looprig_daemon import cores
from looprig_protocol.errors import InputError, LooprigError

FRAME_S, LINE_S = 0.25, 1.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--window", type=positive, metavar="SECONDS", help="the charts' width; default: by the rate"
    )
    parser.add_argument(
        "--for",
        dest="seconds",
        type=positive,
        default=math.inf,
        metavar="SECONDS",
        help="end after this long",
    )
    add_daemon(parser)


def run(arguments: Namespace) -> Report:
    cores.keep_to_background_cores()
    console = Console()
    with connect(arguments) as client, Monitor(client) as monitor:
        history = monitor.view.history
        window_s = arguments.window or history.usual_window_s
        if window_s > (kept_s := int(KEPT_TICKS * history.rig.period_s)):
            raise InputError(f"At this rate --window can be at most {kept_s} s. Give it less.")
        with contextlib.suppress(KeyboardInterrupt):
            if console.is_interactive and not arguments.json:
                with Live(console=console, screen=True, auto_refresh=False) as live:
                    for _ in _every(FRAME_S, arguments.seconds):
                        live.update(screen(monitor.view, window_s, console), refresh=True)
            else:
                for _ in _every(LINE_S, arguments.seconds):
                    if not arguments.json:
                        print(_line(monitor.view), flush=True)
    if monitor.view.lost and arguments.json:
        raise LooprigError(monitor.view.lost)
    return Report(monitor.view.status, "")


def _every(period_s: float, seconds: float) -> Iterator[None]:
    end = time.monotonic() + seconds
    while (left_s := end - time.monotonic()) > 0:
        yield
        time.sleep(min(period_s, left_s))


def _line(view: View) -> str:
    summary = summarise(view)
    parts = [time.strftime("%H:%M:%S"), summary.mode, named_values(summary.values)]
    return "  ".join(filter(None, [*parts, *summary.problems]))
