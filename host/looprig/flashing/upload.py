"""Puts the firmware on a board, and hears it answer."""

import contextlib
import re
import select
import time
from collections.abc import Iterator
from pathlib import Path

from looprig.client.client import Client
from looprig.client.routes import NoDaemon
from looprig.flashing.project import Project
from looprig_daemon.serial_port import PortBusy, PortError, SerialPort
from looprig_protocol.errors import LooprigError
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import Decoder, encode

DETACH_S = 300
# A board with native USB leaves the bus and returns; an Uno's bootloader is deaf for 2 s.
ANSWER_S = 10.0
HELLO_S = 0.25
TOKEN = 1
# avrdude would try ten times, for up to 5 s each.
SYNC_FAILURES = re.compile(r"not in sync|getsync|ReceiveMessage\(\).*timeout|error: timeout")
MOST_SYNC_FAILURES = 3


@contextlib.contextmanager
def daemon_detached(rig: Path | None) -> Iterator[None]:
    """A daemon that runs this rig lets go of the port, unless the rig is armed."""
    if rig is None:
        yield
        return
    with Client(rig) as client:
        with contextlib.suppress(NoDaemon):
            client.request("detach", seconds=DETACH_S)
        try:
            yield
        finally:
            with contextlib.suppress(LooprigError):
                client.request("detach", seconds=0)


def upload(project: Project, environment: str, port: Path, baud: int) -> None:
    try:
        SerialPort(str(port), baud).close()
    except PortBusy:
        raise LooprigError(
            f"Another program holds {port}. Close any serial monitor; if it is a looprig daemon, "
            "give its rig file with --rig."
        ) from None
    options = [f"--environment={environment}", "--target=upload", f"--upload-port={port}"]
    status, output = project.run(options, _is_out_of_sync)
    if status:
        raise LooprigError(f"{_explain(output, environment, port)} The log is {project.log}.")


def handshake(port: Path, baud: int) -> wire.Welcome:
    deadline = time.monotonic() + ANSWER_S
    while time.monotonic() < deadline:
        try:
            with contextlib.closing(SerialPort(str(port), baud)) as serial:
                if welcome := _greet(serial, deadline):
                    return welcome
        except PortError:
            time.sleep(HELLO_S)
    raise LooprigError(
        f"The upload ended well, but the firmware on {port} does not answer at {baud} baud. Some "
        "USB bridges cannot go so fast: set `board.baud = 115200`, and flash again."
    )


def _greet(serial: SerialPort, deadline: float) -> wire.Welcome | None:
    decoder = Decoder()
    while (now := time.monotonic()) < deadline:
        serial.write(b"\0" + encode(wire.Hello(TOKEN, wire.PROTOCOL_VERSION)))
        while (left_s := now + HELLO_S - time.monotonic()) > 0:
            if select.select([serial.descriptor], [], [], left_s)[0]:
                for message in decoder.feed(serial.read()):
                    if isinstance(message, wire.Welcome) and message.token == TOKEN:
                        return message
    return None


def _is_out_of_sync(output: str) -> bool:
    return len(SYNC_FAILURES.findall(output)) >= MOST_SYNC_FAILURES


def _explain(output: str, environment: str, port: Path) -> str:
    if re.search(r"expected signature", output, re.IGNORECASE):
        return f"The chip on {port} is another than a {environment} has. Correct the board's model."
    if SYNC_FAILURES.search(output):
        other = {
            "nano": "Many Nanos have the old one: add --old-bootloader.",
            "nano_old_bootloader": "Try without --old-bootloader.",
        }.get(environment, "Check the board's model, and that nothing disables its auto-reset.")
        return f"The bootloader on {port} does not answer. {other}"
    if "mismatch" in output:
        return "The board did not keep what was written. Try another cable, and flash again."
    return "The upload failed. Plug the board in again, and retry."
