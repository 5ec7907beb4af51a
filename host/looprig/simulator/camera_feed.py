"""A simulated camera that reports a rig's outside sensors to its daemon, as a real one would."""

import contextlib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from looprig.cli.options import number, positive
from looprig.client.client import Client
from looprig.simulator.bench import Bench
from looprig_models.simulation.camera import Camera
from looprig_protocol.errors import InputError, LooprigError


def add_camera_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--camera",
        type=positive,
        nargs="?",
        const=30.0,
        metavar="HZ",
        help="report the outside sensors this often; default: 30",
    )
    parser.add_argument(
        "--camera-delay", type=number, default=0.06, metavar="SECONDS", help="default: 0.06"
    )


@contextlib.contextmanager
def camera_feed(bench: Bench, arguments: Namespace) -> Iterator[None]:
    """Runs the camera that the options ask for, if any."""
    if not arguments.camera:
        yield
        return
    outside = {each.name: index for index, each in enumerate(bench.rig.sensors) if each.outside}
    if not outside:
        raise InputError(
            "--camera reports outside sensors, and the rig has none. Replace a sensor's `pin` "
            "with `outside = {}`."
        )
    if arguments.camera_delay < 0:
        raise InputError("--camera-delay cannot be negative.")
    camera = Camera(arguments.camera, arguments.camera_delay)
    sending: Future[None] | None = None

    def report(picture: list[float]) -> None:
        with contextlib.suppress(LooprigError):  # The daemon may come and go.
            client.observe({name: picture[index] for name, index in outside.items()})

    def look() -> None:
        nonlocal sending
        picture = camera.look(bench.time_s, bench.measured)
        if picture and (sending is None or sending.done()):
            sending = sender.submit(report, picture)
            # A board in real time waits for no one; in lock-step, time would race past the report.
            if arguments.lock_step:
                sending.result()

    with Client(arguments.rig) as client, ThreadPoolExecutor(1) as sender:
        bench.watchers.append(look)
        yield
