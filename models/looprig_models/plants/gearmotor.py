"""A small 12 V geared motor that sticks and has play. Its figures are typical, not measured."""

from functools import partial

from looprig_models.plants.motor import Motor

PLANT = partial(
    Motor,
    measures="position",
    speed_per_volt=1.0,
    time_constant_s=0.05,
    friction_v=0.6,
    stiction_v=0.9,
    backlash_rad=0.008,
)
