"""The shipped image on the emulated Uno: cycles, RAM, the highest rate, and control through it."""

import re
import subprocess
from pathlib import Path

from looprig.flashing.project import Project
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.budget import highest_rate_hz
from tests.bench.scoring import figure, heading, private_folders
from tests.hil.boards import LONGEST_ANSWERS, measure_load, plain_rig
from tests.hil.test_flash import aivi_error, flash_a_blank_uno, wheel_error
from tests.rigs import preset_rig


def highest_rate(sensors, actuators):
    """The highest rate that is not refused, if under 0.1 % fail in control and in the fallback."""
    edit = {"rate_hz": 5000, "delay_ticks": 5}
    rate_hz = highest_rate_hz(plain_rig(sensors, actuators, edit))
    rig = plain_rig(sensors, actuators, edit | {"rate_hz": rate_hz})
    failed = max(
        measure_load(rig, answer, 10_000, value=value)[1]
        for answer, value in LONGEST_ANSWERS.items()
    )
    return rate_hz if failed < 0.001 else 0


def static_ram_bytes(environment):
    program = Project(1_000_000, offline=True).image(environment).with_suffix(".elf")
    sizes = subprocess.check_output(["avr-size", "-A", program], text=True)
    return sum(map(int, re.findall(r"^\.(?:data|bss|noinit) +(\d+)", sizes, re.MULTILINE)))


def run():
    heading("The emulated Uno, at 1 Mbaud")
    two = preset_rig("rc", {"rate_hz": 1000, "delay_ticks": 3})
    in_control = measure_load(two, wire.Command, 2000)[0]
    in_fallback, _, session = measure_load(two, wire.Follow, 2000)
    figure("CPU at 1 kHz, 2 analogue sensors and 2 actuators, control, %", 100 * in_control, 60, 40)
    figure("the same, with both fallback PIs following set-points, %", 100 * in_fallback, 60, 40)
    wheel = preset_rig("wheel", {"delay_ticks": 3})
    figure("the wheel at 20,000 edges/s, control, %", 100 * measure_load(wheel, wire.Command)[0])
    figure("RAM in variables, for any rig, bytes", static_ram_bytes("uno"), 1400)
    figure("the same with the deepest stack, bytes", session.engine.used_ram_bytes, 1400)
    for channels in (1, 2):
        what = f"highest rate with under 0.1 % late, {channels} in and {channels} out, Hz"
        figure(what, highest_rate(channels, channels), 2000, 2500, higher_is_better=True)
    with private_folders():
        flash = flash_a_blank_uno(Path.cwd())
        figure("flashed, then AIVI from 300 s of data on `rc`: MSE", aivi_error(Path.cwd(), flash))
        delay, error = wheel_error(Path.cwd(), flash, duration_s=30)
    figure("`delay_ticks` that doctor recommends at 1 kHz through 4 ms bursts", delay)
    figure("the rotational controller on the wheel at that delay, RMS mrad", error)
