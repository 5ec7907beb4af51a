"""From the counts in successive samples to sensor values."""

from collections.abc import Sequence

from looprig_protocol.rig import Rig
from looprig_protocol.serial.messages import SensorKind
from looprig_protocol.serial.scaling import sample_scale, sensor_kind, wrap_int32


class Readings:
    """Unwraps encoders, and takes a speed as the mean over the ticks since the last sample."""

    def __init__(self, rig: Rig) -> None:
        self._rate_hz = rig.rate_hz
        self.values = [float("nan")] * len(rig.sensors)
        """Every sensor's latest value. Whoever hears from an outside sensor writes it here."""
        self._analog: list[tuple[int, int, float, float]] = []
        self._encoders: list[tuple[int, int, float, float, bool]] = []
        for channel, sensor in enumerate(rig.board_sensors):
            entry = (rig.sensors.index(sensor), channel, *sample_scale(sensor))
            if sensor.encoder:
                self._encoders.append((*entry, sensor_kind(sensor) is SensorKind.SPEED))
            else:
                self._analog.append(entry)
        self._positions: dict[int, int] = {}

    def update(self, counts: Sequence[int], ticks: int = 1) -> list[float]:
        values = self.values
        for index, channel, offset, gain in self._analog:
            values[index] = offset + gain * counts[channel]
        for index, channel, offset, gain, is_speed in self._encoders:
            before = self._positions.get(channel, counts[channel])
            moved = wrap_int32(counts[channel] - before)
            self._positions[channel] = before + moved
            if is_speed:
                values[index] = gain * moved * self._rate_hz / ticks
            else:
                values[index] = offset + gain * (before + moved)
        return values

    def forget_turns(self) -> None:
        """Call when the board's counts start afresh."""
        self._positions.clear()
