"""Level L1 on the paper's rig, on published plants, and on nonlinear ones."""

import time
from pathlib import Path

import numpy as np

from looprig_models.aivi import train
from looprig_models.log import Log
from looprig_models.pid import build_pid
from looprig_models.runtime import Controller
from looprig_models.simulation import simulate
from tests.bench.aivi_baselines import ACTIVITY, Baselines, virtual_reference_pid
from tests.bench.scoring import figure, heading
from tests.scenarios import NONLINEAR, PUBLISHED, TCLAB_FROM_REAL_LOG

SEEDS = range(11, 16)
SENSITIVE = ("motor speed", "motor, dead zone")
"""Activity limits these, so the range that a log happens to cover moves their errors."""
REAL_LOG = Path(__file__).resolve().parents[3] / "shared/data/logs/tclab_mimo_steps.txt"


def run():
    rc()
    for name, scenario in (PUBLISHED | NONLINEAR).items():
        compare(name, scenario, nonlinear=name == "rc" or name in NONLINEAR)
    real_log()


def rc():
    heading("L1 on rc: V, the mean square distance from the reference model")
    scenario = PUBLISHED["rc"]
    for seconds, must, goal in ((1500, 1.8e-4, 9e-5), (300, 4e-4, 2e-4)):
        results = [_timed(scenario, scenario.log(seed, 10 * seconds), seed) for seed in SEEDS]
        errors, activities, loaded_activities, times = np.transpose(results)
        figure(f"V from {seconds} s of data, worst of five seeds", errors.max(), must, goal)
        figure("  best of five", errors.min())
        figure("  activity of the busier actuator, worst of five", activities.max(), ACTIVITY)
        figure("  the same under load", loaded_activities.max(), ACTIVITY)
        figure("  training, CPU s, median", np.median(times), 30, 5)
    error, activity, _, cpu_s = _timed(scenario, scenario.log(SEEDS[0]), SEEDS[0], paper=True)
    figure(f"--paper (activity {activity:.1%}, {cpu_s:.0f} CPU s)", error)
    figure("the paper's PI", scenario.score(build_pid(scenario.rig))[0])


def _timed(scenario, log, seed, paper=False):
    start = time.process_time()
    content = train(scenario.rig, [log], seed=seed, paper=paper).content
    cpu_s = time.process_time() - start
    return *scenario.score(content), scenario.score(content, loaded=True)[1], cpu_s


def compare(name, scenario, nonlinear):
    """One learned controller meets baselines that were tuned anew for each column."""
    heading(f"L1 on {name}")
    log = scenario.log(SEEDS[0])
    content, baselines = train(scenario.rig, [log]).content, Baselines(scenario, log)
    others = _from_other_logs(scenario) if name in SENSITIVE else []
    tuned = zip((False, True), baselines.lq(), baselines.pid(), strict=True)
    vrft = virtual_reference_pid(scenario, log) if name in PUBLISHED else None
    for loaded, lq, pid in tuned:
        column, errors = "under load" if loaded else "without load", {}
        for label, each in {"learned": content, "LQ": lq, "PID": pid, "pyvrft": vrft}.items():
            if each:
                errors[label], activity = scenario.score(each, loaded=loaded)
                figure(f"V {column}, {label} (activity {activity:.1%})", errors[label])
        must = 1.5 if name in PUBLISHED else None
        to_lq, to_pid = (errors["learned"] / errors[label] for label in ("LQ", "PID"))
        figure("  learned over LQ", to_lq, None if loaded else must, 0.5 if nonlinear else 1.1)
        figure("  learned over PID", to_pid, must if loaded else None)
        if others:
            scores = [scenario.score(each, loaded=loaded) for each in (content, *others)]
            worst, busiest = np.max(scores, axis=0)
            baseline = "PID" if loaded else "LQ"
            figure(f"  learned, worst of {len(scores)} logs", worst)
            figure(f"  that over {baseline}", worst / errors[baseline], must)
            figure(f"  activity, worst of {len(scores)} logs", busiest, ACTIVITY)
    figure("steady offset under load, as a share of the steps", _offset(scenario, content), 0.01)


def _from_other_logs(scenario):
    return [train(scenario.rig, [scenario.log(seed)], seed=seed).content for seed in SEEDS[1:]]


def _offset(scenario, content):
    (bench, rest), ticks = scenario.start(SEEDS[0]), 12 * scenario.held[1]
    target, load = rest + 0.3 * np.array(scenario.steps), 0.05 * scenario.spans
    reference, loads = np.tile(target, (ticks, 1)), np.tile(load, (ticks, 1))
    run = simulate(bench, Controller(content), reference, load=loads)
    return max(abs(run.y[ticks // 2 :].mean(axis=0) - target) / scenario.steps)


def real_log():
    heading("L1 from a real TCLab's 10-minute log, run on the tclab plant")
    if not REAL_LOG.is_file():
        return print("Skipped: other people's sample files are not part of this repository.")
    rows = np.loadtxt(REAL_LOG, delimiter=",", skiprows=1)
    trained = train(TCLAB_FROM_REAL_LOG.rig, [Log(rows[:, 0], rows[:, 3:5], rows[:, 1:3])])
    error, activity = TCLAB_FROM_REAL_LOG.score(trained.content)
    figure(f"V (activity {activity:.1%})", error, 0.35, 0.06)
    figure("labelled as validated", float(trained.report.validated), 0)
