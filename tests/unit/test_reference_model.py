import math
from pathlib import Path

import numpy as np
import pytest

from looprig_models.reference_model import from_rig, respond
from looprig_protocol.errors import InputError
from tests.rigs import preset_rig

SYSTEMS = """
import control
double = control.tf(1, [1, 2, 1])
pair = [double, control.ss(double)]
diagonal = control.append(double, double)
sampled = control.c2d(double, 0.1)
slow = control.c2d(double, 0.2)
weak = 0.5 * double
unstable = control.tf(-1, [1, -1])
number = 3
"""


def step_response(**table):
    Path("orm.py").write_text(SYSTEMS)
    model = from_rig(preset_rig("rc", {"reference_model": table}))
    return respond(model, np.ones((60, 2)), np.zeros(2))


def test_first_order_is_the_documented_recursion():
    pole, expected = math.exp(-0.1 / 2), [0.0, 0.0]
    for _ in range(58):
        expected.append(pole * expected[-1] + 1 - pole)
    assert step_response(time_constant_s=[1, 2])[:, 1] == pytest.approx(expected)


def test_four_slow_lags_end_on_the_reference():
    model = from_rig(preset_rig("motor", {"reference_model.time_constant_s": [[10] * 4]}))
    assert respond(model, np.ones((30_000, 1)), np.zeros(1))[-1] == pytest.approx(1, abs=2e-4)


@pytest.mark.filterwarnings("error::scipy.signal.BadCoefficients")
@pytest.mark.parametrize(
    "table",
    [
        {"time_constant_s": [[1, 1], [1, 1]]},
        {"natural_frequency_rad_s": [1, 1], "damping": [1, 1]},
        *({"system": f"orm.py:{name}"} for name in ("double", "pair", "diagonal", "sampled")),
    ],
)
def test_every_way_to_write_two_lags_gives_their_samples(table):
    time_s = np.maximum(np.arange(60) - 1, 0) / 10
    expected = 1 - (1 + time_s) * np.exp(-time_s)
    assert step_response(**table) == pytest.approx(np.column_stack([expected, expected]))


def test_dead_time_and_an_inverse_response():
    response = step_response(
        time_constant_s=[1, [1, 1]], dead_time_s=[0.5, 0], inverse_response_s=[0, 2]
    )
    assert np.flatnonzero(response[:, 0])[0] == 7
    assert response[11, 1] == pytest.approx(1 - 4 / math.e)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({}, "exactly one"),
        ({"time_constant_s": [1]}, "1 values for 2"),
        ({"time_constant_s": [1, 1], "inverse_response_s": [1, 0]}, "two lags"),
        ({"system": "orm.py:slow"}, "0.1 s"),
        ({"system": "orm.py:weak"}, "steady gain of 0.5"),
        ({"system": "orm.py:unstable"}, "not stable"),
        ({"system": "orm.py:number"}, "python-control"),
        ({"system": "none.py:double"}, "no file"),
    ],
)
def test_a_wrong_model_is_refused(table, words):
    with pytest.raises(InputError, match=words):
        step_response(**table)
