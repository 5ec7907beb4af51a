"""What each board refuses, and the thermistors' curves."""

import configparser
import math
import re

import numpy as np
import pytest

from looprig.commands.flash import MODELS
from looprig.simulator.native_build import firmware_folder
from looprig_protocol.errors import InputError
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.boards import BOARDS, model_mismatch
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.framing import encode
from tests.hil.boards import plain_rig
from tests.rigs import preset_rig

BETA = {"ohms": 100_000, "beta": 3950, "series_ohms": 4700}


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"actuator.0.pin": 13, "actuator.0.window_s": 1}, "bootloader blinks"),
        ({"actuator.0.pin": 11}, "cannot be 11. Choose from 3, 5, 6, 9, 10"),
        ({"actuator.0.pin": "nine"}, "cannot be nine"),
        ({"actuator.1.pin": "D9"}, "both the `pin` of 'u0' and the `pin` of 'u1'"),
        ({"sensor.0.pin": None}, "`pin` of 'y0' is missing. Choose from \"A0\""),
        ({"sensor.0.pin": "A6"}, "cannot be A6"),
        ({"board.emergency_stop_pin": "a0"}, "both"),
        ({"board.emergency_stop_pin": 1}, "cannot be 1"),
        ({"actuator.0.pwm_hz": 500, "actuator.1.pwm_hz": 600}, "share a timer"),
        ({"actuator.0.pin": 5, "actuator.0.pwm_hz": 20_000}, "only 61, 244, 977, 7812, 62500 Hz"),
        ({"board.baud": 921_600}, "cannot keep 921,600 baud"),
        (
            {"board.baud": 115_200, "rate_hz": 1000},
            r"35 bytes x 10 bits x 1000 Hz = 350,000.*to 312",
        ),
        ({"rate_hz": 2500}, r"of the uno's cycles. Lower `rate_hz` to 2[0-4]\d0"),
        ({"board.model": "pico", "board.adc_reference": "external"}, "one reference"),
        ({"actuator.0.range": [-1, 1]}, "direction or enable pin"),
        ({"actuator.0.direction_pins": [8]}, "off in the middle"),
        ({"actuator.0.enable_pin": 8, "actuator.0.safe": 0.5}, "make that `safe`"),
        ({"sensor.0.thermistor": BETA | {"beta": 0}}, "beta"),
        (
            {"sensor.0.thermistor": {"series_ohms": 1, "table": [[100, 0.1], [200, 5]]}},
            "fewer ohms",
        ),
        ({"sensor.0.thermistor": BETA, "sensor.0.range": [-90, 1500]}, "Narrow its `range`"),
    ],
)
def test_what_cannot_run_is_refused_with_the_mend(edit, words):
    with pytest.raises(InputError, match=words):
        configuration(plain_rig(2, 2, edit))


def test_a_rig_too_large_for_the_ram_is_told_what_would_fit():
    with pytest.raises(InputError, match=r"RAM for 4 and 4.*mega"):
        configuration(plain_rig(5, 1))
    with pytest.raises(InputError, match="`delay_ticks` up to 16"):
        configuration(plain_rig(1, 3, {"delay_ticks": 17}))
    assert configuration(plain_rig(8, 1, {"board.model": "mega"}))


def test_the_native_board_needs_no_pins_and_has_no_rate_limit():
    edit = {
        "board.model": "native",
        "rate_hz": 10_000,
        "actuator.0.pin": None,
        "sensor.0.pin": None,
    }
    assert configuration(plain_rig(2, 2, edit))


def test_a_pin_means_the_same_however_it_is_written():
    usual = configuration(plain_rig(1, 1))
    for sensor, actuator in ((0, "9"), (14, "D9"), (" a0", "d9")):
        assert (
            configuration(plain_rig(1, 1, {"sensor.0.pin": sensor, "actuator.0.pin": actuator}))
            == usual
        )


def test_a_board_of_another_model_is_named():
    assert "'mega'" in model_mismatch(plain_rig(), wire.BoardModel.MEGA)
    assert model_mismatch(plain_rig(), wire.BoardModel.NANO) is None


def test_the_boards_are_those_of_the_firmware():
    project = configparser.ConfigParser(interpolation=None)
    project.read(firmware_folder() / "platformio.ini")
    assert set(MODELS) == set(BOARDS) - {"native"}
    assert all(f"env:{model}" in project for model in MODELS)
    uno, sizes = BOARDS["uno"], re.findall(r"=(\d+)", project["small"]["build_flags"])
    assert list(map(int, sizes)) == [
        uno.sensors,
        uno.actuators,
        uno.curve_points,
        uno.queued_duties,
    ]


def test_the_longest_request_fits_a_small_boards_buffer():
    low = -(2**31)
    longest = wire.ConfigureFallback(2**16 - 1, 255, 3, 3, low, low, low, low, True, low, low)
    assert len(encode(longest)) - 2 <= 44


@pytest.mark.parametrize("wired_to", ["ground", "reference"])
@pytest.mark.parametrize("from_table", [False, True])
def test_a_curve_follows_the_beta_equation(wired_to, from_table):
    def ohms(celsius):
        return 100_000 * math.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))

    table = {"series_ohms": 4700, "table": [[c, ohms(c)] for c in (200, 25, 100)]}
    thermistor = (table if from_table else BETA) | {"wired_to": wired_to}
    requests = configuration(preset_rig("oven", {"sensor.0.thermistor": thermistor}))
    points = [(each.reading, each.counts) for each in requests if type(each) is wire.ConfigurePoint]
    celsius = np.linspace(1, 299, 500)
    share = np.array([ohms(c) / (ohms(c) + 4700) for c in celsius])
    readings = 2**16 * (share if wired_to == "ground" else 1 - share)
    assert np.abs(np.interp(readings, *np.transpose(points)) / 2**16 * 300 - celsius).max() < 0.3


@pytest.mark.parametrize("wired_to", ["ground", "reference"])
def test_a_broken_thermistor_is_outside_the_limits_even_where_none_are_set(wired_to):
    edit = {"sensor.0.thermistor": BETA | {"wired_to": wired_to}, "sensor.0.range": [-60, 100]}
    requests = configuration(plain_rig(1, 1, edit))
    points = [(each.reading, each.counts) for each in requests if type(each) is wire.ConfigurePoint]
    sensor = next(each for each in requests if type(each) is wire.ConfigureSensor)
    for rail in (32, 2**16 - 32):
        assert not sensor.low <= np.interp(rail, *np.transpose(points)) <= sensor.high
