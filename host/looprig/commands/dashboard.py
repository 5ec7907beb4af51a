"""Show the rig live in a browser, with set-points and a stop button.

It prints a private link, which works on this computer alone and until this command ends.

    looprig dashboard --open
    looprig dashboard --port 8750 --rig motor.toml
"""

import contextlib
import tempfile
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from pathlib import Path

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import show
from looprig.dashboard.controls import Controls
from looprig.dashboard.server import Server
from looprig.watching.monitor import Monitor
from looprig.watching.ports import add_port
from looprig_daemon import cores


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--open", action="store_true", help="open it in the default browser")
    add_port(parser, 0)
    add_daemon(parser)


def run(arguments: Namespace) -> None:
    cores.keep_to_background_cores()
    with contextlib.ExitStack() as resources, contextlib.suppress(KeyboardInterrupt):
        watcher, steerer, stopper = (resources.enter_context(connect(arguments)) for _ in range(3))
        monitor = resources.enter_context(Monitor(watcher))
        controls = Controls(steerer, stopper)
        server = resources.enter_context(Server(arguments.port, monitor, controls))
        text = f"{server.link}\nWhoever has this link can drive the rig. Ctrl-C ends the dashboard."
        show({"url": server.link}, text, arguments.json)
        if arguments.open:
            _open(server.link, Path(resources.enter_context(tempfile.TemporaryDirectory())))
        server.serve_forever()


def _open(link: str, private_folder: Path) -> None:
    """By way of a file, since every user can read a browser's command line."""
    file = private_folder / "dashboard.html"
    file.write_text(f'<meta http-equiv="refresh" content="0;url={link}">', "utf-8")
    with cores.every_core():
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
