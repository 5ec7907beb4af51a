"""Why what is on the port cannot run this rig."""

import msgpack

from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.boards import model_mismatch


def why_no_welcome(port: str, foreign_payload: bytes | None, heard_anything: bool) -> str:
    if version := _version_of(foreign_payload):
        return _wrong_version(port, version)
    if heard_anything:
        return (
            f"{port} sends data, but runs other firmware or another baud rate. Run "
            "`looprig flash`, or check `board.baud`."
        )
    return (
        f"{port} does not answer: it is some other device, or a board without looprig's "
        "firmware. Check `board.port`, or run `looprig flash`."
    )


def why_unfit(rig: Rig, welcome: wire.Welcome) -> str | None:
    if welcome.version != wire.PROTOCOL_VERSION:
        return _wrong_version(rig.require_board().port, welcome.version)
    sensors, actuators = len(rig.board_sensors), len(rig.actuators)
    if sensors > welcome.max_sensors or actuators > welcome.max_actuators:
        return (
            f"The rig has {sensors} sensors and {actuators} actuators, but this board holds "
            f"{welcome.max_sensors} and {welcome.max_actuators}. Use a larger board."
        )
    return model_mismatch(rig, welcome.model)


def _version_of(payload: bytes | None) -> int | None:
    """Every protocol version begins its Welcome with the same tag, the token and the version."""
    try:
        tag, _, version, *_ = msgpack.unpackb(payload)
    except (TypeError, ValueError):
        return None
    return version if tag == wire.Welcome.__struct_config__.tag else None


def _wrong_version(port: str, version: int) -> str:
    return (
        f"The firmware on {port} speaks protocol version {version}, and this daemon version "
        f"{wire.PROTOCOL_VERSION}. Run `looprig flash`."
    )
