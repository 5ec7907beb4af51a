"""From a plant's true values to what a board reads: noise, then whole counts."""

import math
import random
from collections.abc import Sequence

from looprig_protocol.rig import Rig
from looprig_protocol.serial.scaling import ANALOG_COUNTS, sample_scale


class Converters:
    """A plant gives a speed sensor its shaft's position, as a real encoder sees it."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._noise = (rig.plant and rig.plant.noise) or [0.0] * len(rig.sensors)
        self._gauss = random.Random(seed).gauss
        self._adc_step = ANALOG_COUNTS >> (rig.plant.adc_bits if rig.plant else 16)
        self._channels = [
            (index, *sample_scale(sensor), sensor.encoder is None)
            for index, sensor in enumerate(rig.sensors)
            if not sensor.outside
        ]

    def add_noise(self, true_values: Sequence[float]) -> list[float]:
        return [
            self._gauss(value, deviation) if deviation else value
            for value, deviation in zip(true_values, self._noise, strict=True)
        ]

    def counts(self, values: Sequence[float]) -> list[int]:
        """For the on-board sensors. An ADC code stands for the middle of its step."""
        step, counts = self._adc_step, []
        for index, offset, gain, analog in self._channels:
            count = math.floor((values[index] - offset) / gain + 0.5)
            if analog:
                count = min(max(count, 0), ANALOG_COUNTS - 1) // step * step + step // 2
            counts.append(count)
        return counts
