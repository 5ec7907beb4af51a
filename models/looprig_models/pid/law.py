"""One PID for each actuator, with the gains and conventions of the board's fallback."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from looprig_models.graph import Tick, build_controller
from looprig_models.trials import actuator_bounds
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Fallback, Rig


def build_pid(rig: Rig, loops: Sequence[Fallback | None] | None = None) -> bytes:
    """`loops` has each actuator's gains, and defaults to the fallback's.

    A loop on a sensor that is not tracked holds it where it was on taking over. An actuator
    with no loop stays at its safe value.
    """
    loops = loops or [actuator.fallback for actuator in rig.actuators]
    if not any(loops):
        raise InputError(
            "No actuator has gains. Add `fallback` to the rig file's actuators, give --kp and "
            "--ki, or let `looprig commission` find them."
        )
    measured = np.zeros((len(loops), len(rig.sensors)))
    followed = np.zeros((len(loops), len(rig.tracked)))
    kp, ki, kd = np.zeros((3, len(loops)))
    filter_s = np.ones(len(loops))
    for index, loop in enumerate(loops):
        if loop:
            measured[index] = [name == loop.sensor for name in rig.sensor_names]
            followed[index] = [name == loop.sensor for name in rig.tracked_names]
            kp[index], ki[index], kd[index] = loop.kp, loop.ki, loop.kd
            filter_s[index] = loop.filter_time_s
    looped = measured.any(axis=1)
    holding = looped & ~followed.any(axis=1)
    low, high = actuator_bounds(rig)

    def law(tick: Tick) -> Any:
        value = measured @ tick.y
        error = followed @ tick.r[0] - value
        if holding.any():
            held = tick.state("held", seed=value)
            tick.store("held", held)
            error = error + holding * held
        feedback = kp * error
        if kd.any():
            lag = value - tick.state("filtered", seed=value)
            lag = lag * (filter_s / (filter_s + rig.period_s))
            tick.store("filtered", value - lag)
            feedback = feedback - kd / filter_s * lag
        integral = tick.state("integral", seed=tick.applied - feedback)
        wanted = feedback + integral
        command = np.clip(wanted, low, high)
        increment = ki * rig.period_s * error
        winds_up = (wanted - command) * increment > 0
        tick.store("integral", np.where(winds_up, integral, integral + increment))
        safe = np.array([actuator.safe_value for actuator in rig.actuators])
        return command if looped.all() else np.where(looped, command, safe)

    return build_controller(rig, law, kind="pid", origin={"loops": msgspec.to_builtins(loops)})
