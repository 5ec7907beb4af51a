import numpy as np
import pytest

from looprig import InputError
from looprig_models.plants.arm import Arm
from looprig_models.simulation.camera import Camera

THREE = {
    "lengths": [0.35, 0.3, 0.25],
    "masses": [1.2, 0.8, 0.5],
    "inertias": [0.05, 0.03, 0.015],
    "friction": [0, 0, 0],
    "start": [0.3, 1.0, 0.9],
}


def energy(arm):
    links = len(arm.lengths)
    headings, rates = np.cumsum(arm.state[:links]), np.cumsum(arm.state[links:])
    spans = np.multiply(arm.lengths, np.exp(1j * headings))
    tips, tip_speeds = np.cumsum(spans), np.cumsum(1j * rates * spans)
    places = np.append(tips - spans / 2, tips[-1])
    speeds = np.append(tip_speeds - 1j * rates * spans / 2, tip_speeds[-1])
    each = abs(speeds) ** 2 / 2 + 9.81 * places.imag
    return [*arm.masses, arm.payload] @ each + np.dot(arm.inertias, rates**2) / 2


@pytest.mark.parametrize("parameters", [{"friction": [0, 0]}, THREE])
def test_the_energy_grows_by_the_work_of_the_torques(parameters):
    arm = Arm(**parameters, payload=0.7)
    torques, before = [1.0, -0.5, 0.2][: len(arm.lengths)], energy(arm)
    arm.advance(torques, 0.5)
    turned = np.subtract(arm.state[: len(torques)], arm.start)
    assert abs(turned).max() > 1
    assert energy(arm) - before == pytest.approx(turned @ torques, abs=1e-5)


def test_the_brake_holds_an_idle_arm_and_the_changes_wait_for_it():
    arm = Arm(camera_turn_deg=90, camera_turn_at_s=0.01)
    x, y = arm.hand([0.5, 1.4])
    arm.advance([0.0, 0.0005], 5.0)
    assert arm.outputs() == [0.5, 1.4, x, y]
    arm.advance([0.1, 0.0], 0.02)
    assert arm.state[0] < 0.5
    assert arm.hand([0.5, 1.4]) == pytest.approx((-y, x))


def test_links_that_do_not_match_are_refused():
    with pytest.raises(InputError, match="one value for each link"):
        Arm(lengths=[0.3, 0.3, 0.3])


def test_a_camera_delivers_old_pictures_at_its_own_rate():
    camera = Camera(rate_hz=25, delay_s=0.1)
    arrivals = {tick: camera.look(tick / 1000, [tick]) for tick in range(200)}
    assert {tick: seen for tick, seen in arrivals.items() if seen} == {
        100: [0],
        140: [40],
        180: [80],
    }
