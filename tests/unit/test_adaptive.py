"""The default arm controller in closed loop, on arms that it was not tuned for."""

import numpy as np
import pytest
from msgspec.structs import replace

from looprig import Controller, InputError
from looprig_models.adaptive import build_adaptive
from looprig_models.adaptive.design import Design
from looprig_models.plants.arm import Arm
from looprig_models.simulation import SimulatedRig, simulate
from looprig_models.simulation.camera import Camera
from looprig_protocol.rig import Sensor
from tests.reaching import TRACK_JOINTS, Reaching, rods
from tests.rigs import preset_rig


@pytest.fixture(scope="module")
def practised():
    reaching = Reaching(seed=7)
    reaching.reach(10, 0.9)
    return reaching


def assert_reaches(reaching, count=3, error_mm=1.0, settling_s=0.9):
    score = reaching.reach(count, 1.5)
    assert score.error_mm < error_mm and score.settling_s < settling_s
    return score


def learned(reaching):
    return {name.partition(".")[2]: a.copy() for name, a in reaching.controller.learned.items()}


def test_it_learns_to_reach_from_nothing(practised):
    assert assert_reaches(practised.fork(), 4, 0.3, 0.7).jacobian_percent < 3


@pytest.mark.parametrize("change", [{"payload": 1.5}, {"camera_turn_deg": 180.0}])
def test_it_recovers(practised, change):
    reaching = practised.fork().change(**change)
    reaching.reach(2, 1.2)
    assert_reaches(reaching)


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "arm3"},
        {"edit": rods([0.25, 0.2], [0.6, 0.3])},
        {"edit": rods([0.5, 0.5], [2.5, 1.5]) | {"delay_ticks": 7}},
        {"edit": TRACK_JOINTS},
        {"edit": {"rate_hz": 200, "delay_ticks": 1}},
        {"edit": {"rate_hz": 100, "delay_ticks": 2}},
    ],
    ids=["three links", "too light", "heavy and late", "joints", "200 Hz", "20 ms of delay"],
)
def test_other_arms(options):
    reaching = Reaching(seed=8, **options)
    reaching.reach(2, 1.2)
    assert assert_reaches(reaching).torque_noise < 1.5


def test_coarse_encoders_are_not_mistaken_for_shaking():
    reaching = Reaching(edit={f"sensor.{joint}.encoder.counts_per_turn": 1024 for joint in (0, 1)})
    assert_reaches(reaching, error_mm=3)
    assert learned(reaching)["damping_share"] == 0.5


def test_it_finds_how_late_a_camera_is():
    reaching = Reaching(seed=9, camera=Camera(25, 0.09))
    reaching.reach(4, 1.2)
    assert_reaches(reaching)
    assert learned(reaching)["camera_delay_s"] == pytest.approx(0.09, abs=0.005)


def test_a_turned_camera_is_not_mistaken_for_a_late_one():
    reaching = Reaching(edit=rods([0.44, 0.53], [2.4, 0.8]), seed=215)
    reaching.reach(5, 0.8)
    reaching.change(payload=1.5).reach(4, 0.9)
    for turn in (-112, 60):
        reaching.change(camera_turn_deg=turn).reach(1, 0.5)
        assert learned(reaching)["camera_delay_s"] < 0.005
        reaching.reach(1, 1.0)


class WithHeading(Arm):
    def outputs(self):
        return [*super().outputs(), sum(self.state[:3])]


def test_three_joints_follow_three_dimensions():
    rig = preset_rig("arm3", {"plant.noise": None})
    rig = replace(rig, sensors=[*rig.sensors, Sensor(name="heading", range=(-3.0, 3.0))])
    arm = WithHeading(**rig.plant.parameters)
    targets = np.repeat([[0.6, 0.3, 1.2], [0.5, 0.5, 1.6]], 1500, axis=0)
    run = simulate(SimulatedRig(rig, arm), Controller(build_adaptive(rig)), targets)
    np.testing.assert_allclose(run.truth[-1, 3:], targets[-1], atol=0.003)


def test_the_forms_with_structure_learn_the_constants_of_the_text():
    lengths, decoded = (
        Reaching(edit=rods([0.5, 0.3], [1.2, 0.8]), jacobian=form)
        for form in ("lengths", "decoded")
    )
    for reaching in (lengths, decoded):
        reaching.reach(5, 0.7)
    np.testing.assert_allclose(learned(lengths)["kinematics"], [[0.5, 0.3]] * 2, atol=0.005)
    theta_x = [[-0.5, -0.3, 0, 0, 0, -0.3, 0, 0], [0, 0, 0.5, 0.3, 0, 0, 0, 0.3]]
    np.testing.assert_allclose(learned(decoded)["kinematics"], theta_x, atol=0.03)


class OtherUnits(Arm):
    """Degrees and pixels, with a mirrored picture and a motor that is wired backwards."""

    def advance(self, u, duration_s):
        super().advance([u[0], -u[1]], duration_s)

    def outputs(self):
        *q, x, y = super().outputs()
        return [*np.degrees(q), 320 + 300 * x, 240 - 300 * y]


def test_units_and_signs_come_from_the_rig_file():
    edit = {"sensor.2.range": [0, 640], "sensor.3.range": [0, 480]}
    for joint, kd in enumerate([12, -4]):
        edit[f"sensor.{joint}.unit"], edit[f"sensor.{joint}.encoder.units_per_turn"] = "deg", 360
        edit[f"actuator.{joint}.fallback"] = {"sensor": f"q{joint}", "kd": np.radians(kd).item()}
    rig = preset_rig("arm", edit)
    targets = np.repeat([[500, 200], [400, 80]], 1500, axis=0)
    run = simulate(SimulatedRig(rig, OtherUnits()), Controller(build_adaptive(rig)), targets)
    np.testing.assert_allclose(run.truth[-1, 2:], targets[-1], atol=0.3)


def test_degrees_are_degrees_whatever_the_joints_travel():
    edit = {"sensor.0.unit": "deg", "sensor.0.encoder.units_per_turn": 360}
    design = Design(preset_rig("arm", edit | {"sensor.0.limits": [0, 90]}), False, {})
    assert design.angles(np.array([45.0, 1.0, 0.0, 0.0])) == pytest.approx([np.pi / 4, 1])


def test_it_keeps_the_joints_inside_their_limits():
    reaching = Reaching(edit={"sensor.0.limits": [0.0, 1.0], "sensor.1.limits": [0.5, 2.0]})
    runs = [reaching.hold(target, 1.2) for target in ([0.7, -0.5], [-0.3, 0.1], [0.8, 0.3])]
    q = np.vstack([run.truth[:, :2] for run in runs])
    assert q.min(axis=0) == pytest.approx([0.05, 0.55], abs=0.05)
    assert q.max(axis=0) == pytest.approx([0.95, 1.95], abs=0.05)


def test_taking_over_is_bumpless(practised):
    for controller in (practised.fork().controller, Reaching(paper=True).controller):
        y, u = [0.9, 1.0, 0.1, 0.7], [7.0, -2.0]
        controller.reset(y, u)
        np.testing.assert_allclose(controller.step(y, [[0.3, 0.3]]), u, atol=1e-9)


def test_a_frozen_controller_still_reaches_and_carries_a_payload(practised):
    reaching = practised.fork().change(payload=0.5)
    reaching.controller.frozen = True
    assert_reaches(reaching, 2)
    np.testing.assert_equal(learned(reaching), learned(practised))


def test_standing_still_teaches_nothing(practised):
    reaching = practised.fork()
    reaching.hold([0.4, 0.3], 3)
    before = learned(reaching)
    reaching.hold([0.4, 0.3], 6)
    after = learned(reaching)
    np.testing.assert_allclose(after.pop("dynamics"), before.pop("dynamics"), atol=1e-4)
    assert after.pop("time_learning_s") - before.pop("time_learning_s") == pytest.approx(6)
    np.testing.assert_equal(after, before)


@pytest.mark.parametrize("feedback", ["resolved", "pd"])
def test_learning_stops_while_a_blocked_arm_saturates(feedback):
    controller = Reaching(feedback=feedback, jacobian="known", lengths=[0.4, 0.4]).controller
    y, loads = Arm().outputs(), []
    for _ in range(2):
        commands = [controller.step(y, [[0.1, 0.1]]) for _ in range(5000)]
        loads.append(controller.learned["learned.dynamics"].copy())
    assert abs(commands[-1]).tolist() == [30, 30]
    np.testing.assert_allclose(loads[1], loads[0], atol=0.01 * abs(loads[0]).max())


def test_it_comes_back_from_a_load_that_it_could_not_lift(practised):
    reaching = practised.fork().change(payload=10.0)
    assert abs(reaching.hold([0.7, 0.1], 3).u[-500:, 0]).min() == 30
    reaching.change(payload=0.0).reach(1, 1.5)
    assert_reaches(reaching, 2)


def test_the_same_rig_gives_the_same_file():
    assert build_adaptive(preset_rig("arm")) == build_adaptive(preset_rig("arm"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"adaptive.jacobian": "known"}, "`lengths` in .adaptive. 2 values"),
        ({"adaptive.dynamics": "gravity", "adaptive.lengths": [1, 1]}, "`masses`"),
        ({"adaptive.joints": ["q0", "q2"]}, "'q2' is no on-board sensor"),
        ({"actuator.1.fallback": None}, "a joint sensor of its own"),
        ({"actuator.1.fallback.kd": 0}, "damping is unknown"),
        ({"sensor.0.tracked": True}, "2 joints cannot follow 3"),
        ({"sensor.3.tracked": False, "adaptive.jacobian": "lengths"}, "planar arm"),
        ({"rate_hz": 20}, "100 or more"),
        ({"rate_hz": 100, "delay_ticks": 5}, "Lower `delay_ticks`"),
    ],
)
def test_a_rig_that_does_not_fit_is_explained(edit, message):
    with pytest.raises(InputError, match=message):
        build_adaptive(preset_rig("arm", edit))
