"""Turns a rig into the requests that configure a board. Token and sequence are left 0."""

import math
import zlib

from looprig_protocol.errors import InputError
from looprig_protocol.rig import Actuator, Rig, Sensor
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.boards import board_facts
from looprig_protocol.serial.budget import check_budgets
from looprig_protocol.serial.curves import CurveTable, trusted_counts
from looprig_protocol.serial.framing import encode
from looprig_protocol.serial.pins import Pins
from looprig_protocol.serial.scaling import (
    ANALOG_COUNTS,
    Clock,
    duty_scale,
    sensor_kind,
    value_scale,
)

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
LARGE_CHANGE_OF_SPAN = 0.3
# An answer this late still shows a living host, though it is no use as a command.
FRESH_S = 0.1
HEALTHY_AVERAGE_S = 1.0
SPEED_RIPPLE_OF_SPAN = 0.02
RUNAWAY_OF_SPAN = 0.1
LEGS_IN_RUNAWAY = 3
# A shorter leg would time noise: 1 % of a converter, 16 edges, or one edge a step.
SHORTEST_LEG = {
    wire.SensorKind.ANALOG: ANALOG_COUNTS // 100,
    wire.SensorKind.POSITION: 16,
    wire.SensorKind.SPEED: 2**wire.SPEED_BITS,
}


def configuration(rig: Rig) -> list[wire.Request]:
    """Ends with Start, whose checksum tells later whether a board still runs this rig.

    Raises InputError for a rig that its board cannot run.
    """
    check_budgets(rig)
    clock, pins = Clock.of(rig), Pins(rig)
    curves = CurveTable(rig.board_sensors, board_facts(rig).curve_points)
    requests: list[wire.Request] = [_timing(rig, clock, pins)]
    for index, point in enumerate(curves.points):
        requests.append(wire.ConfigurePoint(0, 0, index, *point))
    for index, sensor in enumerate(rig.board_sensors):
        requests.append(_sensor(index, sensor, clock, pins, curves))
        if sensor.response:
            requests.append(_response(index, sensor, rig, clock))
    for index, actuator in enumerate(rig.actuators):
        requests.append(_actuator(index, actuator, clock, pins))
        if actuator.fallback:
            requests.append(_fallback(index, actuator, rig, clock))
    checksum = zlib.crc32(b"".join(map(encode, requests))) or 1
    return [*requests, wire.Start(0, 0, checksum)]


def _timing(rig: Rig, clock: Clock, pins: Pins) -> wire.Configure:
    return wire.Configure(
        0,
        0,
        step_ns=round(clock.step_s * 1e9),
        steps_per_tick=clock.steps_per_tick,
        steps_per_pid=clock.steps_per_pid,
        delay_ticks=rig.delay_ticks,
        fresh_ticks=min(rig.delay_ticks + rig.ticks(max(rig.hold_s, FRESH_S)), 2**16 - 1),
        hold_steps=clock.steps(rig.hold_s),
        timeout_steps=0 if math.isinf(rig.host_timeout_s) else clock.steps(rig.host_timeout_s),
        average_shift=max(4, round(math.log2(HEALTHY_AVERAGE_S * rig.rate_hz))),
        sensors=len(rig.board_sensors),
        actuators=len(rig.actuators),
        adc_reference=wire.AdcReference[rig.board.adc_reference.upper() if rig.board else "SUPPLY"],
        emergency_stop_pin=pins.emergency_stop,
    )


def _sensor(
    index: int, sensor: Sensor, clock: Clock, pins: Pins, curves: CurveTable
) -> wire.ConfigureSensor:
    low, high = INT32_MIN, INT32_MAX
    if sensor.limits:
        low, high = sorted(map(value_scale(sensor, clock).to_counts, sensor.limits))
        if not sensor.encoder and (low < 0 or high > ANALOG_COUNTS):
            raise InputError(
                f"The `limits` of sensor {sensor.name!r} lie outside its `range`, so the board "
                "could never see them crossed. Move them inside."
            )
    if sensor.thermistor:
        coldest, hottest = trusted_counts(sensor)
        low, high = max(low, coldest), min(high, hottest)
    first_point, points = curves.place_of(sensor)
    return wire.ConfigureSensor(
        0,
        0,
        index,
        sensor_kind(sensor),
        *pins.sensors[index],
        low=_within_int32(low),
        high=_within_int32(high),
        oversample=min(sensor.oversample, clock.steps_per_tick),
        speed_shift=_speed_shift(sensor, clock),
        first_point=first_point,
        points=points,
    )


def _within_int32(counts: int) -> int:
    return min(max(counts, INT32_MIN), INT32_MAX)


def _speed_shift(sensor: Sensor, clock: Clock) -> int:
    """A coarse encoder needs more smoothing, or its single edges would cross the limits."""
    if sensor_kind(sensor) is not wire.SensorKind.SPEED:
        return 0
    one_edge = abs(value_scale(sensor, clock).gain) * 2**wire.SPEED_BITS
    return min(max(math.ceil(math.log2(one_edge / (SPEED_RIPPLE_OF_SPAN * sensor.span))), 2), 6)


def _response(index: int, sensor: Sensor, rig: Rig, clock: Clock) -> wire.ConfigureResponse:
    assert sensor.response
    driver = rig.actuator_names.index(sensor.response.actuator)
    actuator = rig.actuators[driver]
    change = round(sensor.response.change / abs(value_scale(sensor, clock).gain))
    return wire.ConfigureResponse(
        0,
        0,
        index,
        actuator=driver,
        duty_change=round(LARGE_CHANGE_OF_SPAN * actuator.span / abs(duty_scale(actuator).gain)),
        change=min(max(change, 1), 2**16 - 1),
        steps=max(1, clock.steps(sensor.response.time_s)),
    )


def _actuator(index: int, actuator: Actuator, clock: Clock, pins: Pins) -> wire.ConfigureActuator:
    if actuator.unpowered_value != actuator.safe_value and not actuator.unpowered_is_harmless:
        raise InputError(
            f"While the board resets, actuator {actuator.name!r} gets "
            f"{actuator.unpowered_value:g}, not its safe value {actuator.safe_value:g}. Give it a "
            "direction or enable pin (`direction_pins`, `enable_pin`), or accept that with "
            "`unpowered_is_harmless = true`."
        )
    scale = duty_scale(actuator)
    low, high = sorted(map(scale.to_counts, actuator.bounds))
    return wire.ConfigureActuator(
        0,
        0,
        index,
        safe=scale.to_counts(actuator.safe_value),
        low=low,
        high=high,
        window_steps=min(clock.steps(actuator.window_s or 0.0), 2**16 - 1),
        invert=actuator.invert,
        **pins.actuators[index]._asdict(),
    )


def _fallback(index: int, actuator: Actuator, rig: Rig, clock: Clock) -> wire.ConfigureFallback:
    gains = actuator.fallback
    assert gains
    sensor = [sensor.name for sensor in rig.board_sensors].index(gains.sensor)
    scale = value_scale(rig.board_sensors[sensor], clock)
    duty_per_count = scale.gain / duty_scale(actuator).gain
    period_s = clock.step_s * clock.steps_per_pid
    filter_share = period_s / (period_s + gains.filter_time_s)

    def fixed_point(key: str, per_gain: float, bits: int) -> int:
        unit = per_gain * duty_per_count * 2**bits
        value: int = round(getattr(gains, key) * unit)
        if abs(value) > INT32_MAX or (getattr(gains, key) and not value):
            raise InputError(
                f"The board cannot hold `fallback.{key}` of {actuator.name!r}. Give it a size "
                f"from {1 / abs(unit):.2g} to {INT32_MAX / abs(unit):.2g}."
            )
        return value

    setpoint = scale.to_counts(gains.setpoint or 0.0)
    return wire.ConfigureFallback(
        0,
        0,
        index,
        sensor,
        kp=fixed_point("kp", 1.0, wire.KP_BITS),
        ki=fixed_point("ki", period_s, wire.KI_BITS),
        kd=fixed_point("kd", 1 / gains.filter_time_s, wire.KI_BITS - wire.LAG_BITS),
        filter=round(filter_share * 2**wire.FILTER_BITS),
        has_setpoint=gains.setpoint is not None,
        setpoint=_within_int32(setpoint),
        runaway_leg=_runaway_leg(gains.runaway, rig.board_sensors[sensor], scale.gain),
    )


def _runaway_leg(runaway: float | None, sensor: Sensor, units_per_count: float) -> int:
    if runaway == math.inf:
        return 0
    leg = (runaway or RUNAWAY_OF_SPAN * sensor.span) / LEGS_IN_RUNAWAY / abs(units_per_count)
    return max(round(min(leg, INT32_MAX)), SHORTEST_LEG[sensor_kind(sensor)])
