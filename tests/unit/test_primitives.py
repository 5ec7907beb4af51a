"""Level L2 on simulated rigs."""

import numpy as np
import pytest
from scipy.signal import lfilter

from looprig import InputError, LooprigError
from looprig.demos.rc import trajectory
from looprig_models.pid import build_pid
from looprig_models.primitives import ilc
from looprig_models.primitives.closed_loop import SHARE_OF_BOUND, ClosedLoop
from looprig_models.primitives.learning import Settings, learn_primitives
from looprig_models.primitives.library import Library
from looprig_models.primitives.refining import refine
from looprig_models.primitives.shapes import Bump
from looprig_models.runtime import TransferFunction
from tests.rigs import preset_rig
from tests.trials import SimulatedTrials

MODEL = [TransferFunction([0, 0, 0.0952], [1, -0.9048])] * 2
EQUATION_18 = [
    [([0, 0, 0.1278], [1, -0.77258, -0.1126]), ([0, 0, 0.02189, -0.02101], [1, -1.213, 0.2206])],
    [([0, 0, 0.0756, -0.05602], [1, -0.8129, 0.7474]), ([0, 0, 0.1554], [1, -0.4374, -0.422])],
]
WIDE = Bump(np.zeros(2), np.ones(2), 15.8, 12.65, 12.65)
# Written by the first release; it must stay readable.
FORMAT_1 = b"""{"format":1,"paper":false,"reference_model":null,"rest":[0],"amplitude":[1],
"width_ticks":3,"pairs":[{"reference":[[1]],"output":[[1]]}],"learning_curves":[[0.1]],
"diverged":false,"taps":[[[3]],[[-2]]],"ahead":1,"plain":{"mse":[1],"largest_error":[2]},
"with_primitives":{"mse":[0.0001],"largest_error":[0.03]}}"""


def papers_loop(reference):
    return np.column_stack(
        [
            sum(lfilter(*term, r) for term, r in zip(row, reference.T, strict=True))
            for row in EQUATION_18
        ]
    )


def over_pi(preset, seed=0, edit=None):
    rig = preset_rig(preset, edit)
    return SimulatedTrials(rig, build_pid(rig), seed)


@pytest.fixture(scope="module")
def library():
    return learn_primitives(over_pi("rc", 3), None, np.zeros(2), Settings()).library


def test_the_step_of_equation_13_is_near_the_papers():
    impulses = [np.outer(np.eye(1000)[0], unit) for unit in np.eye(2)]
    identified = ClosedLoop(MODEL, [(each, papers_loop(each)) for each in impulses], 400)
    assert ClosedLoop(MODEL, [], 400).learning_rate(400) / SHARE_OF_BOUND == pytest.approx(400)
    assert identified.learning_rate(400) / SHARE_OF_BOUND == pytest.approx(288, rel=0.01)


def test_algorithm_1_converges_on_the_papers_loop():
    wanted = WIDE.on(0)
    learned = ilc.iterate(papers_loop, ilc.gradient_update(papers_loop, MODEL), wanted, wanted, 12)
    assert learned.costs[-1] < 1e-3 * learned.costs[0]
    assert not learned.diverged


def test_learning_stops_when_it_diverges_and_keeps_its_best():
    wanted, update = WIDE.on(0), ilc.model_update(lambda: ClosedLoop(MODEL, [], 400), 0.01)
    learned = ilc.iterate(lambda r: 3 * papers_loop(r), update, wanted, wanted, 20)
    assert learned.diverged and len(learned.costs) == 2
    np.testing.assert_array_equal(learned.reference, wanted)


def test_primitives_over_a_pi_follow_an_unseen_trajectory_to_near_the_noise(library):
    trials = over_pi("rc", 4)
    target = trajectory(trials.rig)
    y = trials.follow(target, library.planner().reference_for(target)).y
    assert library.worthwhile
    assert (((y - target) ** 2).mean(axis=0) < 1e-4).all()


@pytest.mark.parametrize("shape", ["paper", "steps", "corners"])
def test_the_true_output_stays_inside_a_limit(library, shape):
    trials = over_pi("rc", 5)
    target = {
        "paper": trajectory(trials.rig),
        "steps": np.repeat([[0, 0], [0.7, 0.3], [-0.7, 0], [0.7, -1], [0, 0]], 60, axis=0),
        "corners": np.clip(2 * np.sin(np.arange(400)[:, None] / [12, 19]), -0.7, 0.7),
    }[shape]
    trials.follow(target, library.planner([(-0.7, 0.7), None]).reference_for(target))
    assert 0.6 < np.abs(trials.truth[:, 0]).max() < (0.7 if shape == "paper" else 0.72)


def test_repeating_a_trajectory_learns_what_superposition_misses(library):
    large = 2.0 * np.sin(np.linspace(0, 2 * np.pi, 200))[:, None] ** 3 * [1, -1]
    refined = refine(over_pi("rc", 6), library, library.planner(), large, Settings())
    assert sum(refined.mse[refined.best]) < 0.1 * sum(refined.mse[0])


def test_a_bump_that_saturates_is_made_smaller():
    trials = over_pi("rc", edit={"actuator.0.limits": [-0.06, 0.06]})
    library = learn_primitives(trials, None, np.zeros(2), Settings()).library
    assert library.amplitude[0] < 0.25 and library.worthwhile


def test_a_cold_heater_is_refused_with_the_mend():
    with pytest.raises(LooprigError, match=r"rests at its limit.*--around T1="):
        learn_primitives(over_pi("tclab"), None, np.array([15.0, 15.0]), Settings())


def test_stored_libraries_are_read_or_refused_clearly(library):
    assert Library.decode(library.encode(), "file") == library
    assert Library.decode(FORMAT_1, "file").planner().taps.ravel().tolist() == [3, -2]
    with pytest.raises(InputError, match="damaged"):
        Library.decode(FORMAT_1[:-9], "file")
    with pytest.raises(InputError, match="another release"):
        Library.decode(FORMAT_1.replace(b'"format":1', b'"format":2'), "file")
