"""The natural units of a rig. In them, one set of constants serves a wheel and a small motor."""

import numpy as np

from looprig_models.rotational.mechanism import Mechanism
from looprig_models.rotational.observer import Observer
from looprig_models.runtime.arrays import Floats
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Sensor

# The bandwidth that keeps the actuator's noise near 0.1 % of its reach, and the most that the
# firm gains can have over the delay.
BANDWIDTH_FOR_NOISE, BANDWIDTH_FOR_DELAY = 0.016, 0.06
ANALOG_STEPS = 1024


class Scales:
    def __init__(self, mechanism: Mechanism, inertia: Floats) -> None:
        rig = mechanism.rig
        self._period_s = rig.period_s
        self._rounding = np.array([_count(sensor) for sensor in rig.tracked]) / np.sqrt(12)
        self.reach = mechanism.reach(inertia)
        most = BANDWIDTH_FOR_DELAY / ((rig.delay_ticks + 2) * rig.period_s)
        clearness = (self.reach / (self._rounding * np.sqrt(rig.period_s))).min()
        suited = float(min(most, BANDWIDTH_FOR_NOISE * clearness**0.4))
        self.bandwidth = mechanism.settings.bandwidth or suited
        """Lambda of eq. 1, in 1/s."""
        if self.bandwidth > 2 * most:
            raise InputError(
                f"`rotational.bandwidth` of {self.bandwidth:g} is too high for this rate and "
                f"delay. Lower it to {most:.2g}, or remove it."
            )
        self.pace = self.bandwidth * rig.period_s
        """The bandwidth in a tick."""
        self.stroke = self.reach / self.bandwidth**2
        """How far the reach moves each axis in the loop's own time."""

    def observer(self, *rates: float) -> Observer:
        """Here and below, rates are multiples of the bandwidth."""
        return Observer(self.bandwidth * np.array(rates), self._period_s)

    def towards(self, value: Floats, target: Floats | float, rate: float) -> Floats:
        """One tick of eq. 8."""
        return np.asarray(target + np.exp(-rate * self.pace) * (value - target))

    def noise(self, measured: Floats) -> Floats:
        """A variance of at least the rounding's, which a resting encoder does not show."""
        return np.asarray(measured + self._rounding**2)


def _count(sensor: Sensor) -> float:
    return abs(sensor.encoder.units_per_count) if sensor.encoder else sensor.span / ANALOG_STEPS
