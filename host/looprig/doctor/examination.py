"""The checks in order. Each runs only if those that it rests on have passed."""

import math
import time
from pathlib import Path
from typing import Any

from looprig.client.client import Client
from looprig.client.routes import NoDaemon
from looprig.doctor.delay import check_delay, check_round_trip
from looprig.doctor.findings import Examination
from looprig.doctor.port import check_permissions, check_port
from looprig.doctor.stand_in import stand_in_daemon
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.rig import Rig, load_rig
from looprig_protocol.rig_source import read_rig_text
from looprig_protocol.serial.budget import link_budget
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.messages import PROTOCOL_VERSION
from looprig_protocol.status import missing_rights

# Past the time after which a daemon names what is on a port that does not answer.
BOARD_PATIENCE_S = 5.5
# Below this rate, an ordinary process is on time too.
REAL_TIME_RATE_HZ = 50


def examine(
    rig_path: Path | str = "rig.toml", connect: str | None = None, seconds: float = 3.0
) -> Examination:
    """Goes through the rig's daemon, and starts one for the while if none runs. Nothing moves."""
    found, rig_path = Examination(), Path(rig_path)
    with Client(rig_path, connect=connect) as client:
        if connect is not None:
            _check_configuration(found, client.rig)
            _check_daemon(found, client, seconds)
            return found
        rig = load_rig(rig_path)
        rig.require_board()
        _check_configuration(found, rig)
        try:
            _check_locally(found, client, rig, rig_path, seconds)
        except LooprigError as error:
            found.add("daemon", "failed", str(error))
    return found


def _check_locally(
    found: Examination, client: Client, rig: Rig, rig_path: Path, seconds: float
) -> None:
    assert rig.board
    port = Path(rig.board.port)
    port_is_there = check_port(found, port)
    try:
        running_text = client.rig_text
    except NoDaemon:
        running_text = None
    if running_text is not None:
        if not (is_current := running_text == read_rig_text(rig_path)):
            found.add(
                "daemon",
                "warning",
                f"It runs an earlier {rig_path}, which is what is measured. Run `looprig reload`.",
            )
        else:
            found.add("daemon", "ok", "It is running.")
        if port_is_there or not is_current:
            _check_daemon(found, client, seconds)
    elif port_is_there and check_permissions(found, port) and not found.failed:
        if math.isinf(rig.host_timeout_s):
            return found.add(
                "daemon",
                "warning",
                "None is running. This board may still be holding the rig, and opening its port "
                "can reset it, so it was left alone. Start `looprig daemon`, and ask again.",
            )
        with stand_in_daemon(rig_path, rig.board.port):
            _check_daemon(found, client, seconds)


def _check_configuration(found: Examination, rig: Rig) -> None:
    assert rig.board
    try:
        configuration(rig)
    except InputError as error:
        return found.add("rig file", "failed", str(error))
    found.add("rig file", "ok", f"{rig.name}, at {rig.rate_hz:g} Hz, fits the {rig.board.model}.")
    link = link_budget(rig)
    found.add("link budget", "ok", f"{link}{'' if link.baud else ', with no baud limit'}.")


def _check_daemon(found: Examination, client: Client, seconds: float) -> None:
    status = _wait_for_board(client)
    if status["mode"] == "disconnected":
        found.add("firmware", "failed", status["problem"])
    else:
        found.add("firmware", "ok", f"It speaks protocol {PROTOCOL_VERSION}, and runs this rig.")
    _check_real_time(found, status)
    for topic, problem in (("fault", status["fault"]), ("disk", status["recording"]["problem"])):
        if problem:
            found.add(topic, "warning", problem)
    if status["mode"] != "disconnected":
        check_round_trip(found, client)
        check_delay(found, client, seconds)


def _wait_for_board(client: Client) -> dict[str, Any]:
    deadline = time.monotonic() + BOARD_PATIENCE_S + client.rig.period_s
    while (status := client.status())["mode"] == "disconnected" and time.monotonic() < deadline:
        time.sleep(0.05)
    return status


def _check_real_time(found: Examination, status: dict[str, Any]) -> None:
    missing = missing_rights(status["realtime"])
    if not missing:
        return found.add("real time", "ok", "The loop has its priority, and locked memory.")
    lack = f"The loop runs without {missing}"
    if status["rate_hz"] < REAL_TIME_RATE_HZ:
        return found.add("real time", "ok", f"{lack}, which this rate does not need.")
    found.add(
        "real time",
        "warning",
        f"{lack}, so other programs can delay it. A system service has both: see `looprig service "
        "--help`. Or raise `rtprio` to 60 and `memlock` to unlimited in /etc/security/limits.conf.",
    )
