import math
from pathlib import Path

import numpy as np
import pytest

from looprig_models.pid import build_pid
from looprig_models.plants import load_plant
from looprig_models.plants.motor import Motor
from looprig_models.runtime import Controller
from looprig_models.simulation import Converters, simulate
from looprig_protocol.errors import InputError
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.serial.scaling import sample_scale
from tests.rigs import preset_rig

USERS_FILE = """
import control

class Lag:
    def __init__(self, gain=1.0):
        self.gain, self.value = gain, 0.0
    def advance(self, u, duration_s):
        self.value += (self.gain * u[0] - self.value) * (1 - 2.718281828459045 ** -duration_s)
    def outputs(self):
        return [self.value]

linear = control.tf(2, [1, 1])
stiff = linear * control.tf(1, [1e-7, 1])
discrete = control.c2d(linear, 0.25)
nonlinear = control.nlsys(lambda t, x, u, _: 2 * u - x, None, inputs=1, states=1)
matrix = control.tf([[[1], [2]], [[3], [4]]], [[[1, 1], [1, 1]], [[1, 1], [1, 1]]])
"""


def users_plant(name, preset="gearmotor", **parameters):
    Path("mine.py").write_text(USERS_FILE)
    edit = {"plant.model": f"mine.py:{name}", "plant.parameters": parameters}
    return load_plant(preset_rig(preset, edit))


@pytest.mark.parametrize(
    ("preset", "target", "ticks", "tolerance"),
    [
        ("tclab", [50, 40], 400, 0.5),
        ("tanks", [6.1, 6.4], 300, 0.05),
        ("tanks-nmp", [6.3, 6.5], 800, 0.05),
        ("gearmotor", [1.0], 300, 0.01),
        ("oven", [120], 900, 0.5),
    ],
)
def test_a_presets_fallback_reaches_a_set_point_inside_the_limits(preset, target, ticks, tolerance):
    rig = preset_rig(preset)
    configuration(rig)
    run = simulate(rig, Controller(build_pid(rig)), np.tile(target, (ticks, 1)))
    assert run.truth[-20:] == pytest.approx(np.tile(target, (20, 1)), abs=tolerance)
    low, high = np.transpose([sensor.bounds for sensor in rig.sensors])
    assert ((low < run.y) & (run.y < high)).all()


def test_tclab_agrees_with_the_tclab_package():
    theirs = pytest.importorskip("tclab").TCLabModel(synced=False)
    ours, time_s = load_plant(preset_rig("tclab")), theirs.tlast
    for u in [(80, 0), (20, 100), (0, 40)]:
        theirs.Q1(u[0]), theirs.Q2(u[1])
        time_s += 150
        theirs.update(time_s)
        ours.advance(u, 150)
        assert ours.outputs() == pytest.approx([theirs._T1, theirs._T2], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "volts", "levels_cm"), [("tanks", 3, [12.4, 12.7]), ("tanks-nmp", 3.15, [12.6, 13])]
)
def test_the_tanks_settle_at_johanssons_operating_points(preset, volts, levels_cm):
    plant = load_plant(preset_rig(preset))
    plant.advance([volts, volts], 2000)
    assert 2 * np.array(plant.outputs()) == pytest.approx(levels_cm, abs=0.2)


def test_a_speed_encoder_counts_the_shafts_exact_position():
    rig = preset_rig("motor")
    plant, converters = load_plant(rig), Converters(rig, 0)
    converters.advance(plant, [5.0], 0.3)
    speed = 119 * -math.expm1(-0.3 / 0.0998)
    assert plant.outputs()[0] == pytest.approx(speed)
    angle = 119 * 0.3 - 0.0998 * speed
    assert converters.counts(plant.outputs()) == [round(angle / (2 * math.pi) * 2048)]


def test_a_thermistor_is_read_through_its_divider():
    rig = preset_rig("oven")
    converters = Converters(rig, 0)
    assert converters.counts([25.0])[0] / 2**16 == pytest.approx(100 / 104.7, abs=1e-3)
    [count] = converters.sample_counts([120.0])
    assert sample_scale(rig.sensors[0]).to_units(count) == pytest.approx(120, abs=0.2)


def test_a_gearmotor_sticks_coasts_to_rest_and_has_play():
    plant = load_plant(preset_rig("gearmotor"))
    plant.advance([0.85], 1)
    assert plant.outputs() == (0,)
    plant.advance([1.6], 1)
    plant.advance([0], 1)
    [rest] = plant.outputs()
    assert 0.95 < rest < 1
    plant.advance([-1.6], 0.02)
    assert plant.outputs() == (rest,)


def test_a_motor_needs_a_time_constant():
    with pytest.raises(InputError, match="`time_constant_s` must be above 0"):
        load_plant(preset_rig("motor", {"plant.parameters": {"time_constant_s": 0}}))


def test_a_motors_path_does_not_depend_on_how_time_is_cut():
    whole, cut = (Motor("position", friction_v=0.5, dead_zone_v=1) for _ in range(2))
    for volts in (6, -4, 0.5):
        whole.advance([volts], 0.4)
        for _ in range(100):
            cut.advance([volts], 0.004)
    assert cut.outputs() == pytest.approx(whole.outputs())


@pytest.mark.parametrize("name", ["Lag", "linear", "stiff", "discrete", "nonlinear"])
def test_a_users_plant_runs(name):
    plant = users_plant(name, **({"gain": 2} if name == "Lag" else {}))
    for _ in range(100):
        plant.advance([1.0], 0.01)
    assert plant.outputs() == pytest.approx([2 * (1 - math.exp(-1))], rel=1e-5)


def test_a_users_transfer_matrix_runs():
    plant = users_plant("matrix", "tanks")
    plant.advance([1.0, 10.0], 50)
    assert plant.outputs() == pytest.approx([21, 43])


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("lag", {}, "no 'lag'"),
        ("Lag", {"gian": 1}, "gian"),
        ("matrix", {}, "1 actuators"),
        ("linear", {"gain": 3}, "takes none"),
    ],
)
def test_a_users_mistake_is_named(name, parameters, words):
    with pytest.raises(InputError, match=words):
        users_plant(name, **parameters)
