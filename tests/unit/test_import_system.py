"""python-control systems as controllers."""

import numpy as np
import pytest

from looprig import Controller, InputError, simulate
from looprig.cli.main import run
from looprig_models.importing import import_system
from tests.rigs import preset_rig, write_preset

control = pytest.importorskip("control")
s = control.tf("s")
WHEEL, RC = preset_rig("wheel"), preset_rig("rc")
PID = 7500 + 12500 / s + 1500 * s / (0.025 * s + 1)


def response(system, errors, rig=WHEEL, applied=0.0):
    controller = Controller(import_system(rig, system))
    y = np.zeros(len(rig.sensors))
    controller.reset(y, np.full(len(rig.actuators), applied))
    return np.array([controller.step(y, error) for error in errors])


@pytest.mark.parametrize(
    "system",
    [
        PID,
        control.ss(PID),
        control.sample_system(PID, 0.001, "zoh"),
        (s + 1) ** 2 / s**2 / (0.1 * s + 1),
        50 * (s + 2) / (s + 20),
        s / (s**2 + 400),
        control.tf([3], [1]),
    ],
    ids=["pid", "state space", "discrete", "two integrators", "lead", "resonant", "gain"],
)
def test_from_rest_it_responds_as_python_control_says(system):
    errors = 0.01 * np.sin(np.arange(400) / 30)
    discrete = (
        system if system.dt != 0 else control.sample_system(control.ss(system), 1e-3, "tustin")
    )
    expected = control.forced_response(discrete, np.arange(400) / 1000, errors).outputs
    np.testing.assert_allclose(response(system, errors)[:, 0], expected, rtol=1e-6, atol=1e-9)


def test_a_matrix_of_transfer_functions_keeps_its_rows_and_columns():
    entries = [[0.1 + 0.1 / s, 0.2 / (s + 1)], [control.tf([-0.05], [1], 0), 0.3 / s]]
    errors = 0.1 * np.sin(np.arange(50)[:, None] / [5, 9])
    expected = [
        sum(
            control.forced_response(entry.sample(0.1, "tustin"), np.arange(50) / 10, column).outputs
            for entry, column in zip(row, errors.T, strict=True)
        )
        for row in entries
    ]
    result = response(control.combine_tf(entries), errors, RC)
    np.testing.assert_allclose(result.T, expected, atol=1e-9)


@pytest.mark.parametrize("system", [PID, (s + 1) ** 2 / s**2 / (0.1 * s + 1)])
def test_it_takes_over_without_a_bump(system):
    np.testing.assert_allclose(response(system, np.zeros(500), applied=800.0), 800, rtol=1e-6)
    assert response(system, [0.1], applied=800.0)[0] == pytest.approx([800])


def test_filters_of_measurements_start_at_rest():
    parts = [[7500 + 12500 / s, -1500 * s / (0.025 * s + 1)]]
    controller = Controller(
        import_system(WHEEL, control.combine_tf(parts), observe=["error(angle)", "angle"])
    )
    controller.reset([40, 1], [100])
    held = [controller.step([40, 1], [40])[0] for _ in range(200)]
    np.testing.assert_allclose(held, 100, atol=1e-5)


def test_only_the_saturated_loop_stops_integrating():
    pi, none = 0.1 + 0.1 / s, control.tf([0], [1], 0)
    errors = np.array([[0, 0]] + [[2, 0.01]] * 300 + [[-1, 0.01]])
    result = response(control.combine_tf([[pi, none], [none, pi]]), errors, RC)
    assert result[-2, 0] == 0.5 and result[-1, 0] < 0.25
    assert result[-1, 1] == pytest.approx(0.001 + 0.1 * 0.01 * 30.05)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (1 + s, "more zeros than poles"),
        (control.tf([1], [1, -1], 0.01), "sampled every 0.01 s"),
        (control.ss([], [], [], np.eye(2)), "2 inputs and 2 outputs"),
        (control.ss([[np.nan]], [[1]], [[1]], [[0]]), "NaN"),
        (control.frd(PID, [1, 2]), "FrequencyResponseData cannot be imported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(system, message):
    with pytest.raises(InputError, match=message):
        import_system(WHEEL, system)


def test_a_design_script_becomes_a_controller_that_tracks(tmp_path, capsys):
    write_preset("wheel", tmp_path / "rig.toml")
    script = "import control\ns = control.tf('s')\nK = 7500 + 12500/s + 1500*s/(0.025*s + 1)\n"
    (tmp_path / "design.py").write_text(script)
    (tmp_path / "broken.py").write_text(script + "K = K / gain\n")
    assert run(["import", "design.py", "-o", "k.onnx"]) == 2
    assert "defines s, K. Choose one with --variable" in capsys.readouterr().err
    assert run(["import", "broken.py", "-o", "k.onnx"]) == 2
    assert "at line 4: NameError" in capsys.readouterr().err
    assert run(["import", "design.py", "--variable", "K", "-o", "k.onnx"]) == 0
    ramp = np.minimum(np.arange(4000) / 2000, 0.5)[:, None]
    assert simulate(WHEEL, Controller.load("k.onnx"), ramp).y[-1, 0] == pytest.approx(0.5, abs=0.01)
