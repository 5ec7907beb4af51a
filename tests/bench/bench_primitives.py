"""Levels L2 and L3 on the simulated `rc` rig, over AIVI, a tuned PID and the paper's PI."""

import time

import numpy as np

from looprig.demos.rc import trajectory
from looprig_models import aivi
from looprig_models.pid import build_pid
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_models.planning.published import plan_as_published
from looprig_models.primitives.learning import Settings, learn_primitives
from tests.bench.scoring import figure, heading
from tests.scenarios import PUBLISHED
from tests.trials import SimulatedTrials

SEEDS = (21, 22, 23)
RIG = PUBLISHED["rc"].rig
TARGET = trajectory(RIG)
LIMIT_V = 0.7


def learn(content, seed, paper=False):
    """The library, and the rig time that it took."""
    trials = SimulatedTrials(RIG, content, seed)
    model = trials.controller.description.reference_model
    return learn_primitives(trials, model, np.zeros(2), Settings(paper)).library, trials.seconds


def play(content, reference, seed):
    """Each axis's MSE, and how far the first truly goes beyond the limit, in mV."""
    trials = SimulatedTrials(RIG, content, 100 + seed)
    mse = np.mean((trials.follow(TARGET, reference).y - TARGET) ** 2, axis=0)
    return [*mse, 1e3 * max(0, np.abs(trials.truth[:, 0]).max() - LIMIT_V)]


def show_axes(what, results, musts=(None, None), goal=None):
    for name, value, must in zip(RIG.tracked_names, np.max(results, axis=0), musts, strict=False):
        figure(f"{what}, MSE of {name}", value, must, goal)


def over(name, contents, must=None, goal=None, seconds_must=None):
    """The default planner, and beside it each of the two that it chooses between."""
    runs = {key: [] for key in ("chosen", "primitives", "plain", "limited")}
    seconds = []
    for content, seed in zip(contents, SEEDS, strict=True):
        library, rig_time_s = learn(content, seed)
        seconds.append(rig_time_s)
        planners = [
            library.planner(),
            PreviewFilter(np.array(library.taps), library.ahead),
            PreviewFilter.inverse_of(library.reference_model, 2),
            library.planner([(-LIMIT_V, LIMIT_V), None]),
        ]
        for results, planner in zip(runs.values(), planners, strict=True):
            results.append(play(content, planner.reference_for(TARGET), seed))
    show_axes(f"over {name}: our best", runs["chosen"], (must, must), goal)
    show_axes(f"over {name}: primitives, whether chosen or not", runs["primitives"])
    show_axes(f"over {name}: baseline without primitives", runs["plain"])
    figure(f"over {name}: rig time for L2 with its check, s", max(seconds), seconds_must)
    figure(f"over {name}: beyond 0.7 V with no limit given, mV", np.max(runs["chosen"], axis=0)[2])
    figure(f"over {name}: beyond a 0.7 V limit, mV", np.max(runs["limited"], axis=0)[2], 20, 0)
    return library


def planning_s(plan, rows):
    target, times = np.resize(TARGET, (rows, 2)), []
    for _ in range(3):
        start = time.process_time()
        plan(target)
        times.append(time.process_time() - start)
    return min(times)


def run():
    heading("Primitives and planning on rc (section 6.4's trajectory, the worst of three seeds)")
    trained = [aivi.train(RIG, [PUBLISHED["rc"].log(seed)], seed=seed) for seed in SEEDS]
    learned = [each.content for each in trained]
    over("AIVI", learned, 1e-4, 5e-5, 60)
    library = over("a tuned PID", [each.pid for each in trained], 1e-4, None, 200)
    over("the paper's PI", [build_pid(RIG)] * len(SEEDS))

    results = []
    for content, seed in zip(learned, SEEDS, strict=True):
        published, rig_time_s = learn(content, seed, paper=True)
        results.append(play(content, plan_as_published(published.arrays(), TARGET), seed))
    show_axes("over AIVI: L2 and L3 as published", results, (6e-4, 1.5e-4))
    figure("over AIVI: rig time for L2 as published, min", rig_time_s / 60)

    plan = PreviewFilter(np.array(library.taps), library.ahead).reference_for
    ours = planning_s(plan, 160_000)
    figure("planning 160,000 samples, CPU s", ours, 0.5)
    figure("ten times as many, times as long", planning_s(plan, 1_600_000) / ours, 20)
    as_published = planning_s(lambda rows: plan_as_published(published.arrays(), rows), 160_000)
    figure("the same by Algorithm 2, solved once for all segments, CPU s", as_published)
