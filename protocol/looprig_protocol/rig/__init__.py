"""The rig file: its schema, one module a table, and its reader."""

from looprig_protocol.rig.actuator import Actuator, Fallback
from looprig_protocol.rig.reading import load_rig, parse_rig
from looprig_protocol.rig.rig import Rig
from looprig_protocol.rig.sensor import Sensor

__all__ = ["Actuator", "Fallback", "Rig", "Sensor", "load_rig", "parse_rig"]
