"""Forty reaches of the two-link arm, with a payload or a turned camera from the 21st."""

import time
from pathlib import Path

import numpy as np

from looprig import Controller
from looprig.simulator.stack import Stack
from looprig_models.adaptive import build_adaptive
from looprig_models.plants.arm import Arm
from looprig_models.simulation.camera import Camera
from tests.bench.scoring import figure, heading
from tests.reaching import POSTURES, SETTLED_M, TRACK_JOINTS, TRUE_MODEL, Reaching, rods
from tests.rigs import preset_rig, write_preset

SEEDS = (101, 102, 103)
PHASES = ("reaches 11-20", "after +1 kg", "after a camera turn")
# The must and the goal of each phase.
ERROR_MM = ((1, 0.3), (3, 1), (1, 0.5))
SETTLING_S = ((1.1, 0.7), (1.8, 0.8), (None, None))

TEXT = TRUE_MODEL | {"feedback": "pd"}
# These are told the joint angles of each target, and so have no use for a camera.
GIVEN_JOINTS = {
    "PD": TEXT | {"dynamics": "none"},
    "PID, Ki 35": TEXT | {"dynamics": "none", "feedback": "pid", "ki": 35.0},
    "PID, tuned": {
        "dynamics": "none",
        "feedback": "pid",
        "kv": [30.0, 8.0],
        "kp": 400.0,
        "ki": 2500.0,
        "target_filter_s": 0.08,
    },
    "true gravity": TEXT | {"dynamics": "gravity"},
}
GIVEN_HAND = {
    "PD, neurons, known J": TEXT | {"jacobian": "known"},
    "PD, neurons, unknown J": TEXT,
    "--paper": TEXT | {"paper": True},
}


def forty_reaches(reaching, turn=True):
    reaching.reach(10)
    scores = [reaching.reach(10)]
    for change in [{"payload": 1.0}, {"camera_turn_deg": 120.0}][: 1 + turn]:
        changed = reaching.fork().change(**change)
        changed.reach(10)
        scores.append(changed.reach(10))
    return scores


def report(name, scores, judged=False):
    for index, score in enumerate(scores):
        limits = (ERROR_MM[index], SETTLING_S[index]) if judged else ((), ())
        figure(f"{name}, {PHASES[index]}: final error, mm", score.error_mm, *limits[0])
        figure(f"{name}, {PHASES[index]}: settling, s", score.settling_s, *limits[1])
    if not np.isnan(first := scores[0].jacobian_percent):
        figure(f"{name}, {PHASES[0]}: J error, %", first, 3 if judged else None)
    figure(f"{name}, {PHASES[0]}: torque noise at rest, N m", scores[0].torque_noise)


def baselines():
    heading("Arm: baselines")
    for name, choices in GIVEN_JOINTS.items():
        report(name, forty_reaches(Reaching(edit=TRACK_JOINTS, seed=SEEDS[0], **choices), False))
    for name, choices in GIVEN_HAND.items():
        report(name, forty_reaches(Reaching(seed=SEEDS[0], **choices)))


def ours():
    heading("Arm: the default, with no model")
    runs = [forty_reaches(Reaching(seed=seed)) for seed in SEEDS]
    report("the baselines' seed", runs[0], judged=True)
    worst = [runs[0][0]._make(each) for each in np.max(runs, axis=0)]
    report(f"worst of {len(SEEDS)} seeds", worst, judged=True)


def other_arms():
    heading("Arm: the default on other rigs")
    for name, options in {
        "three links": {"preset": "arm3"},
        "a 30 Hz camera, 60 ms late": {"camera": Camera(30, 0.06)},
        "links of 0.55 and 0.5 m, 2.5 and 1.5 kg": {"edit": rods([0.55, 0.5], [2.5, 1.5])},
        "no neurons, only the integral": {"dynamics": "none"},
    }.items():
        reaching = Reaching(seed=SEEDS[0], **options)
        reaching.reach(10, 1.5)
        report(name, [reaching.reach(10)])


def standstill(minutes=3):
    heading(f"Arm: the default standing still for {minutes} minutes")
    reaching, target = Reaching(seed=SEEDS[0]), [0.4, 0.3]
    reaching.reach(10, 1.0)
    reaching.hold(target, 5)
    before = reaching.controller.snapshot()()
    runs = (reaching.hold(target, 10).truth[:, 2:] for _ in range(6 * minutes))
    worst = max(np.linalg.norm(hand - target, axis=1).max() for hand in runs)
    drifts = [
        np.linalg.norm(after - before[name]) / (np.linalg.norm(before[name]) or 1)
        for name, after in reaching.controller.learned.items()
        if name != "learned.time_learning_s"
    ]
    figure("largest error, mm", 1e3 * worst)
    figure("largest drift of a learned array, %", 100 * max(drifts))


def whole_stack():
    heading("Arm: the default through the whole stack")
    random, arm = np.random.default_rng(SEEDS[0]), Arm()
    targets = [arm.hand(random.uniform(*POSTURES[2])) for _ in range(20)]
    with Stack(write_preset("arm", Path("arm.toml"))) as stack:
        stack.client.load(build_adaptive(stack.client.rig))
        stack.client.arm()
        samples = stack.client.run(np.repeat(targets, 3000, axis=0))
    # The encoders give the hand more exactly than its noisy sensor does.
    hand = np.array([arm.hand(q) for q in samples.sensors[30_000:, :2].tolist()])
    errors = np.linalg.norm(hand - samples.target[30_000:], axis=1).reshape(10, -1)
    settling = [np.flatnonzero(each > SETTLED_M).max(initial=0) / 1000 for each in errors]
    figure(f"{PHASES[0]}: final error, mm", 1e3 * errors[:, -100:].mean(), *ERROR_MM[0])
    figure(f"{PHASES[0]}: settling, s", np.median(settling), *SETTLING_S[0])


def nengo_simulator():
    """Only the neurons and their learning, while our step also has the Jacobian and feedback."""
    import nengo

    given, torque = np.array([0.5, 0.4, 0.1, 0.1]), np.zeros(2)
    with nengo.Network(seed=0) as network:
        inputs = nengo.Node(lambda _: given)
        output = nengo.Node(lambda _, value: np.copyto(torque, value), size_in=2)
        neurons = nengo.Ensemble(1000, 2, neuron_type=nengo.LIFRate())
        nengo.Connection(inputs[:2], neurons, synapse=None)
        decoders = nengo.Connection(
            neurons.neurons,
            output,
            transform=np.zeros((2, 1000)),
            synapse=None,
            learning_rule_type=nengo.PES(pre_synapse=None),
        )
        nengo.Connection(inputs[2:], decoders.learning_rule, synapse=None)
    return nengo.Simulator(network, progress_bar=False)


def controller_step(**choices):
    controller = Controller(build_adaptive(preset_rig("arm"), **choices))
    y, applied = [0.5, 1.4, 0.22, 0.57], [3.0, 0.0]
    controller.reset(y, applied)
    controller.window[:] = y[2:]
    return lambda: controller.commit(controller.compute(y, applied))


def mean_us(step, count=100):
    """CPU time, which other processes do not inflate."""
    start = time.thread_time()
    for _ in range(count):
        step()
    return 1e6 * (time.thread_time() - start) / count


def speed():
    heading("Arm: time for a step")
    with nengo_simulator() as simulator:
        default_step = controller_step()
        text_step = controller_step(**TEXT, jacobian="known", neurons=1000)
        steps = (simulator.step, text_step, default_step)
        theirs, text, default = np.transpose([[*map(mean_us, steps)] for _ in range(100)])
    figure("nengo, 1,000 neurons, mean, us", np.median(theirs))
    figure("PD with 1,000 neurons and known J, all at every tick, mean, us", np.median(text))
    figure("the same over nengo's", np.median(text / theirs), 1, 0.5)
    figure("the default, mean, us", np.median(default))
    ticks = np.reshape([mean_us(default_step, 1) for _ in range(2000)], (-1, 4))
    figure("the default, at the one tick in four where it plans, us", np.median(ticks[:, 0]))
    figure("the default, at the other ticks, us", np.median(ticks[:, 1:]))


def run():
    for section in (ours, baselines, other_arms, standstill, whole_stack, speed):
        section()
