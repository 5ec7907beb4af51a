"""The terms of an observation, in a controller's graph and in the Gymnasium environment."""

import numpy as np
import pytest

from looprig import Controller, InputError, build_controller
from looprig_models.importing.observation import Observation
from tests.rigs import preset_rig

WIDE = {"actuator.0.range": [-1e3, 1e3], "actuator.1.range": [-1e3, 1e3], "delay_ticks": 2}
RIG = preset_rig("rc", WIDE | {"sensor.1.name": "tank 2", "actuator.1.fallback": None})
TICKS = np.arange(8.0)
Y1, Y2, TARGET, APPLIED = 1 + TICKS**2 / 10, 5 - TICKS, 3 + 0.5 * np.arange(11), 0.1 * TICKS


def delayed(values, ticks):
    return np.pad(values, (ticks, 0), mode="edge")[:-ticks]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("tank 2", Y2),
        ("-(y1 - 2) / 4 + 2 * 'tank 2'", -(Y1 - 2) / 4 + 2 * Y2),
        ("error(y1)", TARGET[:8] - Y1),
        ("target(y1, 3)", TARGET[3:]),
        ("a1", APPLIED),
        ("command(a2)", [0, *TICKS[:-1] + 7]),
        ("command(a2, 2)", [0, 0, *TICKS[:-2] + 7]),
        ("command(a1, 3)", APPLIED),
        ("command(a1, 5)", delayed(APPLIED, 2)),
        ("previous(y1, 3)", delayed(Y1, 3)),
        ("rate(y1)", 10 * (Y1 - delayed(Y1, 1))),
        ("integral(error(y1))", np.cumsum(TARGET[:8] - Y1) / 10),
        (
            "clip(y1, 1.2, 3) * sin(y1) / cos(a1)",
            np.clip(Y1, 1.2, 3) * np.sin(Y1) / np.cos(APPLIED),
        ),
        ("wrap(y1) + abs(tanh('tank 2'))", np.angle(np.exp(1j * Y1)) + abs(np.tanh(Y2))),
        ("2.5", 2.5),
    ],
)
def test_each_kind_of_term(term, expected):
    observation = Observation(RIG, [term, "12 - 'tank 2'"])
    controller = Controller(build_controller(RIG, observation.at, preview=observation.preview))
    controller.reset([0, 0], [0, 0])
    windows = [np.outer(TARGET[k : k + 1 + observation.preview], [1, 0]) for k in range(8)]
    seen = [controller.step([Y1[k], Y2[k]], windows[k], [APPLIED[k], 0])[0] for k in range(8)]
    np.testing.assert_allclose(seen, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("y11", "did you mean 'y1'"),
        ("eror(y1)", "did you mean 'error'"),
        ("error(a1)", "no tracked sensor 'a1'"),
        ("clip(y1)", r"write clip\(TERM, LOW, HIGH\)"),
        ("target(y1, 1.5)", "whole number from 0 to 1000"),
        ("y1 / 0", "division by zero"),
        ("y1 * 1e999", "not finite"),
        ("y1 y1", "Cannot read"),
        ("y1 ** 2", "use only"),
        ("open('made', 'w').close()", "use only"),
        ("-" * 600 + "y1", "500 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_term_is_explained_and_never_run(term, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Observation(RIG, [term])
    assert not (tmp_path / "made").exists()
