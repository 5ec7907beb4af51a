"""From a plant's true values to what a board reads: noise, then whole counts."""

import math
import random
from collections.abc import Sequence

from looprig_models.plants import Plant
from looprig_protocol.rig import Rig
from looprig_protocol.serial.curves import converter_scale
from looprig_protocol.serial.scaling import ANALOG_COUNTS, sample_scale


class Converters:
    """An encoder that measures speed counts its shaft's position, so `advance` follows that."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._noise = (rig.plant and rig.plant.noise) or [0.0] * len(rig.sensors)
        self._gauss = random.Random(seed).gauss
        self._adc_step = ANALOG_COUNTS >> (rig.plant.adc_bits if rig.plant else 16)
        self._channels = [
            (index, converter_scale(sensor).to_counts, sensor.encoder is None)
            for index, sensor in enumerate(rig.sensors)
            if not sensor.outside
        ]
        self._thermistors = [
            (channel, converter_scale(sensor), sample_scale(sensor))
            for channel, sensor in enumerate(rig.board_sensors)
            if sensor.thermistor
        ]
        self._shafts = {
            index: 0.0
            for index, sensor in enumerate(rig.sensors)
            if sensor.encoder and not sensor.is_position
        }
        # A speed is the difference of two positions, each with this share of its noise.
        self._shaft_noise_s = rig.period_s / math.sqrt(2)

    def advance(self, plant: Plant, u: Sequence[float], duration_s: float) -> None:
        """Lets time pass for the plant, and turns the shafts by Simpson's rule."""
        if not self._shafts:
            return plant.advance(u, duration_s)
        steps = math.ceil(duration_s / plant.step_s - 1e-9) or 1
        step_s = duration_s / steps
        end = tuple(plant.outputs())
        for _ in range(steps):
            start = end
            plant.advance(u, step_s / 2)
            middle = tuple(plant.outputs())
            plant.advance(u, step_s / 2)
            end = tuple(plant.outputs())
            for index in self._shafts:
                self._shafts[index] += step_s * (start[index] + 4 * middle[index] + end[index]) / 6

    def add_noise(self, true_values: Sequence[float]) -> list[float]:
        return [
            self._gauss(value, deviation) if deviation else value
            for value, deviation in zip(true_values, self._noise, strict=True)
        ]

    def counts(self, values: Sequence[float]) -> list[int]:
        """What the board reads at its pins. An ADC code stands for the middle of its step."""
        step, counts = self._adc_step, []
        for index, to_counts, analog in self._channels:
            value = values[index]
            if index in self._shafts:
                value = self._gauss(self._shafts[index], self._noise[index] * self._shaft_noise_s)
            count = to_counts(value)
            if analog:
                count = min(max(count, 0), ANALOG_COUNTS - 1) // step * step + step // 2
            counts.append(count)
        return counts

    def sample_counts(self, values: Sequence[float]) -> list[int]:
        """What the board reports, once it has taken each thermistor through its curve."""
        counts = self.counts(values)
        for channel, divider, scale in self._thermistors:
            count = scale.to_counts(divider.to_units(counts[channel]))
            counts[channel] = min(max(count, 0), ANALOG_COUNTS - 1)
        return counts
