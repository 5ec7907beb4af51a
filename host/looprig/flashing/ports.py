"""Finds the port to flash, and says why it cannot be used."""

from pathlib import Path

from serial.tools.list_ports import comports

from looprig.doctor.findings import Examination
from looprig.doctor.port import check_permissions, check_port
from looprig_protocol.errors import InputError, LooprigError

# USB vendor and product numbers. A clone's CH340 or FTDI bridge says nothing of its board.
ARDUINO_VENDORS = (0x2341, 0x2A03)
MODELS = {
    0x0001: "uno",
    0x0043: "uno",
    0x0243: "uno",
    0x0010: "mega",
    0x0042: "mega",
    0x0242: "mega",
    0x8036: "leonardo",
}


def only_port() -> Path:
    ports = [each.device for each in comports() if each.vid]
    if not ports:
        raise LooprigError(
            "No board is plugged in. Use a data cable, or name its port with --port."
        )
    if len(ports) > 1:
        raise InputError(f"Several boards are plugged in. Choose --port from {', '.join(ports)}.")
    return Path(ports[0])


def model_on(port: Path) -> str | None:
    for each in comports():
        if Path(each.device) == port.resolve() and each.vid in ARDUINO_VENDORS:
            return MODELS.get(each.pid)
    return None


def check_usable(port: Path) -> None:
    found = Examination()
    if not (check_port(found, port) and check_permissions(found, port)):
        raise LooprigError(found.findings[-1].text)
