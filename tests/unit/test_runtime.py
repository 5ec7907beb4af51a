import numpy as np
import onnx
import pytest
from scipy.signal import lfilter

from looprig import Controller, InputError, build_controller, simulate
from looprig_models.graph import Prepared
from looprig_models.pid import build_pid
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.runtime import ControllerFault, TransferFunction
from looprig_models.runtime.arrays import arrays_as_text, arrays_from_text
from tests.rigs import preset_rig

ZERO = np.zeros(2)


def controller_of(law, edit=None, **options):
    return Controller(build_controller(preset_rig("rc", edit), law, **options))


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_it_assumes_that_its_commands_are_applied_after_the_delay(delay):
    controller = controller_of(
        lambda tick: np.stack([tick.y[0], tick.applied[0]]), {"delay_ticks": delay}
    )
    controller.reset(ZERO, [-0.25, 0.0])
    seen = [controller.step([k / 100, 0], [ZERO])[1] for k in range(8)]
    assert seen == [-0.25] * (delay + 1) + [k / 100 for k in range(7 - delay)]
    assert controller.step(ZERO, [ZERO], applied=[0.4, 0])[1] == 0.4


def counting(tick):
    steps, total = tick.state("steps", seed=np.zeros(1)), tick.learned("total", [0.0])
    table = tick.table("table", np.zeros((4, 1)))
    row = steps.astype(np.int64)
    tick.store("steps", steps + 1)
    tick.store("total", total + 1)
    tick.store_rows("table", row, table[row] + 1)
    return np.concatenate([steps, total]) / 100


def stepped(controller, times):
    return [controller.step(ZERO, [ZERO]).tolist() for _ in range(times)][-1]


def test_a_reset_keeps_what_was_learned_and_freezing_stops_it():
    controller = controller_of(counting)
    assert stepped(controller, 3) == [0.02, 0.02]
    controller.reset(ZERO, ZERO)
    assert stepped(controller, 1) == [0.0, 0.03]
    controller.frozen = True
    assert stepped(controller, 2) == [0.02, 0.04]
    assert controller.learned["table.table"].ravel().tolist() == [2, 1, 1, 0]


def test_a_snapshot_is_of_its_moment_however_late_it_is_taken():
    controller, copy = controller_of(counting), controller_of(counting)
    stepped(controller, 1)
    snapshot = controller.snapshot()
    expected = stepped(controller, 2)
    copy.restore(snapshot())
    assert copy.learned["table.table"].ravel().tolist() == [1, 0, 0, 0]
    assert stepped(copy, 2) == expected


def preparing(tick):
    return Prepared(tick.r[0] + tick.applied / 10, tick.y[::-1, None] * [[0.0, 1.0], [-2.0, 0.0]])


def test_a_prepared_command_takes_over_smoothly_and_then_meets_the_newest_sample():
    controller, copy = controller_of(preparing), controller_of(preparing)
    for _ in range(2):
        controller.reset(ZERO, [0.1, 0.2])
        assert controller.step([0.5, 0.25], [[0.03, 0.04]]).tolist() == [0.1, 0.2]
        copy.restore(controller.snapshot()())
        assert controller.step([0.1, 0.4], [ZERO]) == pytest.approx([0.14, -0.04])
    assert copy.compute([0.1, 9.0], ZERO) == pytest.approx([0.5, -0.04])


def test_a_graph_that_prepares_no_finite_command_faults_before_it_is_used():
    controller = controller_of(lambda tick: Prepared(1 / tick.y))
    command = controller.compute(ZERO, ZERO)
    with pytest.raises(ControllerFault, match="finite"):
        controller.commit(command)


def test_a_graph_with_no_command_is_refused():
    model = onnx.load_model_from_string(controller_of(counting).content)
    model.graph.output.remove(next(each for each in model.graph.output if each.name == "u"))
    with pytest.raises(InputError, match="gives no command"):
        Controller(model.SerializeToString())


def test_stored_arrays_come_back_whole():
    large = np.random.default_rng(0).normal(size=(300, 70))
    arrays = {"turned": large.T, "strided": large[::2, 1], "one": np.array(0.5), "none": large[:0]}
    read = arrays_from_text(arrays_as_text(arrays))
    for name, array in arrays.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
    with pytest.raises(InputError, match="damaged"):
        arrays_from_text(arrays_as_text(arrays)[:-5])


def test_a_row_outside_the_table_is_a_fault():
    with pytest.raises(ControllerFault):
        stepped(controller_of(counting), 6)


def test_commands_are_clipped_and_wrong_shapes_are_named():
    controller = controller_of(
        lambda tick: tick.r[2], {"actuator.0.limits": [-0.1, 0.2]}, preview=2
    )
    assert controller.step(ZERO, np.full((3, 2), 9.0)).tolist() == [0.2, 0.5]
    with pytest.raises(InputError, match=r"give it shape \(3, 2\)"):
        controller.step(ZERO, ZERO)


def test_a_file_cannot_make_the_runtime_read_another(tmp_path):
    model = onnx.load_model_from_string(build_pid(preset_rig("rc")))
    onnx.save_model(model, "outside.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(InputError):
        Controller.load("outside.onnx")


def test_the_pid_is_the_papers_pi():
    rig = preset_rig("rc")
    reference = np.tile([0.5, -0.5], (100, 1))
    run = simulate(rig, Controller(build_pid(rig)), reference)
    error = reference - run.y
    integral = np.cumsum(error, axis=0) - error
    expected = [0.15, 0.35] * (error - error[0]) + np.array([0.1, 0.25]) * 0.1 * integral
    np.testing.assert_allclose(run.u[1:], expected[:-1], atol=1e-12)


def test_the_inverse_makes_the_reference_model_follow_exactly_in_any_chunks():
    model = [
        TransferFunction([0, 0, 0.1], [1, -0.9]),
        TransferFunction([0, 0, 0, 0, 0.04], [1, -1.6, 0.64]),
    ]
    target = np.cumsum(np.random.default_rng(0).normal(size=(200, 2)), axis=0)
    target -= target[0]
    planner = PreviewFilter.inverse_of(model, 2)
    wanted, reference = map(
        np.concatenate, zip(*planner.plan(np.split(target, [1, 3, 90])), strict=True)
    )
    np.testing.assert_array_equal(wanted[planner.ahead :], target)
    for channel, each in enumerate(model):
        output = lfilter(each.numerator, each.denominator, reference[:, channel])
        np.testing.assert_allclose(output, wanted[:, channel], atol=1e-9)
