from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

from looprig.cli.main import run as looprig
from looprig_models.aivi import train
from looprig_models.aivi.analysis import disk_margin
from looprig_models.identification import identify, prepare
from looprig_models.log import Log
from looprig_models.pid import build_pid
from looprig_models.runtime import Controller
from looprig_models.simulation import simulate
from looprig_protocol.errors import InputError
from tests.rigs import write_preset
from tests.scenarios import NONLINEAR, PUBLISHED, TCLAB_FROM_REAL_LOG, TEXTBOOK, random_steps

SCENARIOS = PUBLISHED | NONLINEAR | TEXTBOOK
SEEDS = [200, 201]


@cache
def trained(name):
    scenario = SCENARIOS[name]
    return train(scenario.rig, [scenario.log(7, min(scenario.ticks, 3000))])


@cache
def tanks_log():
    return PUBLISHED["tanks"].log(7, 1200)


def model_of(scenario, logs):
    return identify(scenario.rig, prepare(scenario.rig, logs))


def steady_gains(model):
    gains = model.system.response(np.array([1e-4]))[0, :, : len(model.curves)].real
    return gains * model.data.y_scale[:, None] / model.data.u_scale


@pytest.mark.parametrize(
    ("name", "most", "most_under_load"),
    [
        ("rc", 2e-4, 1e-3),
        ("tanks-nmp", 1.8e-3, 1.2e-2),
        ("motor position", 1.65e-6, 7e-6),
        ("Wood-Berry", 2e-2, 0.3),
        ("unstable", 2e-4, 4e-4),
        ("spare actuator", 2e-4, 3e-3),
        ("dead zone", 5e-3, 7e-3),
    ],
)
def test_it_follows_the_reference_model_quietly(name, most, most_under_load):
    content, report, _ = trained(name)
    error, activity = SCENARIOS[name].score(content, seeds=SEEDS)
    assert error < most and activity < 0.05
    assert SCENARIOS[name].score(content, seeds=SEEDS, loaded=True)[0] < most_under_load
    assert report.validated
    assert len(onnx.load_from_string(content).graph.node) <= 26


@pytest.mark.parametrize("seed", [1, 5])
def test_where_activity_is_the_limit_the_log_matters_little(seed):
    scenario = PUBLISHED["motor speed"]
    content = train(scenario.rig, [scenario.log(seed)]).content
    assert scenario.score(content, seeds=SEEDS)[0] < 0.19
    assert scenario.score(content, seeds=SEEDS, loaded=True)[1] < 0.05


def test_the_disk_margin_does_not_depend_on_the_actuators_scales():
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    scaled = 2 * turn * [[1, 50], [1 / 50, 1]]
    assert disk_margin((scaled + np.eye(2) / 2)[None]) == pytest.approx(0.5)


@pytest.mark.parametrize("name", ["rc", "motor position", "spare actuator", "unstable"])
def test_a_constant_load_leaves_no_offset(name):
    scenario, ticks = SCENARIOS[name], 4000
    bench, rest = scenario.start(1)
    target = rest + 0.4 * np.array(scenario.steps)
    reference, load = np.tile(target, (ticks, 1)), np.tile(0.05 * scenario.spans, (ticks, 1))
    run = simulate(bench, Controller(trained(name).content), reference, load=load)
    assert run.y[-2000:].mean(axis=0) == pytest.approx(target, abs=1e-3 * max(scenario.steps))


@pytest.mark.parametrize("name", ["rc", "Wood-Berry", "motor position"])
def test_taking_over_is_like_any_other_tick(name):
    scenario, controller = SCENARIOS[name], Controller(trained(name).content)
    y = scenario.start(0)[1] + 0.3
    u = scenario.trim + 0.1 * scenario.spans
    controller.reset(y, u)
    for _ in range(3):
        assert controller.step(y, [y]) == pytest.approx(u, abs=1e-5)
    ordinary = controller.step(y, [y + 0.05])
    controller.reset(y, u)
    assert controller.step(y, [y + 0.05]) == pytest.approx(ordinary, abs=1e-5)


def test_it_recovers_from_long_saturation_without_winding_up():
    scenario = SCENARIOS["dead zone"]
    bench, rest = scenario.start(0)
    reference = rest + np.repeat([[40.0], [2.0]], [400, 200], axis=0)
    run = simulate(bench, Controller(trained("dead zone").content), reference)
    assert run.u[300] == 10
    assert abs(run.truth[-80:] - reference[-1]).max() < 0.05


def test_the_report_predicts_the_error_and_the_pid_is_a_controller():
    scenario, (content, report, pid) = SCENARIOS["rc"], trained("rc")
    for each, prediction in ((content, report.predicted), (pid, report.pid)):
        predicted = sum(prediction.error.values())
        assert 0.4 < scenario.score(each, seeds=SEEDS)[0] / predicted < 2.5
    assert report.curved == ["a1", "a2"]
    assert "tuned PID" in report.text()


def test_dead_times_and_gains_are_found():
    model = model_of(SCENARIOS["Wood-Berry"], [SCENARIOS["Wood-Berry"].log(3)])
    assert [each.dead_times for each in model.structures] == [(1, 3), (7, 3)]
    assert steady_gains(model) == pytest.approx(np.array([[12.8, -18.9], [6.6, -19.4]]), rel=0.02)


def test_a_proposed_model_has_the_rigs_inverse_response():
    content, report, _ = trained("inverse response")
    assert report.proposed_reference_model["inverse_response_s"] == pytest.approx([10], rel=0.1)
    assert SCENARIOS["inverse response"].score(content, seeds=SEEDS)[0] < 3e-4


@pytest.mark.parametrize("flaw", ["spikes", "lost rows", "uneven", "several"])
def test_an_untidy_log_gives_the_same_model(flaw):
    scenario, log, generator = PUBLISHED["tanks"], tanks_log(), np.random.default_rng(0)
    y = log.y.copy()
    y[generator.integers(0, len(y), 8), 0] = 0.3
    lost = np.delete(np.arange(len(y)), [200, 201, 450, 451, 700, 701, 900])
    some = np.sort(generator.choice(len(y), 1000, replace=False))
    pieces = {"lost rows": [lost], "uneven": [some], "several": np.split(np.arange(len(y)), 3)}
    logs = [Log(log.time_s[rows], log.y[rows], log.u[rows]) for rows in pieces.get(flaw, [])]
    found = steady_gains(model_of(scenario, logs or [log._replace(y=y)]))
    assert found == pytest.approx(steady_gains(model_of(scenario, [log])), abs=0.4)


def test_a_log_slower_than_the_rig_gives_a_cautious_controller():
    scenario, log = PUBLISHED["tanks"], tanks_log()
    slow = Log(log.time_s[::3], log.y[::3], log.u.reshape(-1, 3, 2).mean(axis=1))
    content, report, _ = train(scenario.rig, [slow])
    error, activity = scenario.score(content, seeds=SEEDS)
    assert error < 2e-3 and activity < 0.05 and not report.validated


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda log: log._replace(u=log.u * [1, 0]), "'pump2' never changes"),
        (lambda log: log._replace(u=log.u[:, [0, 0]]), "always move together"),
        (lambda log: log._replace(u=log.u * 40), "far outside its `range`"),
        (lambda log: log._replace(y=log.y * [0, 1] + 5), "'level1' never changes"),
        (lambda log: log._replace(y=np.random.default_rng(0).normal(5, 1, (1200, 2))), "answer"),
        (lambda log: Log(*(each[:40] for each in log[:3])), "only 39 ticks"),
        (lambda log: Log(*(each[:1] for each in log[:3])), "only 0 ticks"),
        (lambda log: log._replace(time_s=log.time_s * 1000), "unit of the time column"),
    ],
)
def test_it_says_why_it_cannot_learn(change, words):
    with pytest.raises(InputError, match=words):
        train(PUBLISHED["tanks"].rig, [change(tanks_log())])


def test_a_log_of_feedback_alone_is_refused():
    scenario, ticks = PUBLISHED["tanks"], 600
    bench, rest = scenario.start(0)
    load = random_steps(np.random.default_rng(0), ticks, [0.3, 0.3], (20, 50))
    pi = Controller(build_pid(scenario.rig))
    run = simulate(bench, pi, np.tile(rest, (ticks, 1)), load=load)
    with pytest.raises(InputError, match="only answered the sensors"):
        train(scenario.rig, [Log(3.0 * np.arange(ticks), run.y, run.u)])


def test_the_published_method_beats_the_pi_that_collected_its_data():
    scenario = PUBLISHED["motor speed"]
    content = train(scenario.rig, [scenario.log(7, 1200)], paper=True).content
    pi = scenario.score(build_pid(scenario.rig), seeds=SEEDS)[0]
    assert scenario.score(content, seeds=SEEDS)[0] < pi / 5


def test_the_command_needs_only_a_bare_rig_file_and_repeats_itself(capsys):
    scenario = TEXTBOOK["integrator"]
    log = scenario.log(7, 1500)
    np.savetxt("log.csv", np.column_stack(log[:3]), "%.8g", ",", header="t,y0,u0", comments="")
    Path("rig.toml").write_text(scenario.text)
    for name in ("a.onnx", "b.onnx"):
        assert looprig(["train", "aivi", "log.csv", "-o", name, "--seed", "3"]) == 0
    assert "Validated" in capsys.readouterr().out
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()
    assert scenario.score(Path("a.onnx").read_bytes(), seeds=SEEDS)[0] < 5e-4


def test_real_logs(shared_data, cli):
    write_preset("tclab", Path("rig.toml"))
    for name, words in (("step_crcrlf", "'Q1' and 'Q2' never"), ("sine", "'Q2' never")):
        log = shared_data / f"logs/tclab_{name}.csv"
        assert words in cli("train", "aivi", log, "-o", "a.onnx", status=2).stderr
    columns = ["--map=Q1=2", "--map=Q2=3", "--map=T1=4", "--map=T2=5"]
    log = shared_data / "logs/tclab_mimo_steps.txt"
    assert not cli("train", "aivi", log, *columns, "-o", "a.onnx", "--json")["validated"]
    assert TCLAB_FROM_REAL_LOG.score(Path("a.onnx").read_bytes(), seeds=SEEDS)[0] < 0.35
