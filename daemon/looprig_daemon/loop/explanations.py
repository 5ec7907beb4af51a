"""The board's faults and refusals in plain words."""

from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import Ack, Event, Fault, Result

FAULTS = {
    Fault.BELOW_LIMIT: "{sensor} went below its limits. Check the rig and the sensor's wiring",
    Fault.ABOVE_LIMIT: "{sensor} went above its limits. Check the rig and the sensor's wiring",
    Fault.DEAD_SENSOR: "{sensor} did not react to its actuator. Check both, and the power supply",
    Fault.HOST_SILENT: "The board heard nothing from the daemon past its timeout. Check the log",
    Fault.EMERGENCY_STOP: "The emergency stop was pressed. Release it",
    Fault.LOST_COUNTS: "{sensor} lost counts: its edges came too fast. Slow down and zero it",
    Fault.WRONG_SIGN: "{sensor} ran away from its set-point. It or its motor is likely wired "
    "backwards: swap one",
}
REFUSALS = {
    Result.WRONG_MODE: "The board is in {mode} mode. Run `looprig {mend}` first.",
    Result.BAD_CONFIGURATION: "The board does not know that channel. Restart the daemon.",
    Result.EXPIRED: "The request reached the board too late. Check the link, and try again.",
    Result.OUTSIDE_LIMITS: "{sensor} is outside its limits. Bring it back, or widen them.",
    Result.EMERGENCY_STOP: "The emergency stop is pressed. Release it first.",
}


def explain_fault(rig: Rig, event: Event) -> str:
    words = FAULTS.get(event.fault, "A fault from before is still stored. Check the log")
    return words.format(sensor=_sensor(rig, event.channel)) + ", then run `looprig clear`."


def explain_refusal(rig: Rig, ack: Ack) -> str:
    mode = ack.mode.name.lower()
    mend = "clear" if mode == "fault" else "stop"
    return REFUSALS[ack.result].format(sensor=_sensor(rig, ack.channel), mode=mode, mend=mend)


def _sensor(rig: Rig, channel: int) -> str:
    sensors = rig.board_sensors
    return f"Sensor {sensors[channel].name!r}" if channel < len(sensors) else "A sensor"
