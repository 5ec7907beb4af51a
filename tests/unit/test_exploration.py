"""The survey, the exploration, and the gains that go into the rig file."""

import numpy as np
import pytest

from looprig import LooprigError, OdePlant, load_rig
from looprig.commissioning.gains_file import write_gains
from looprig.commissioning.procedure import Options, expected_rig_time
from looprig.presets import preset_text
from looprig_models.exploration import exploring
from looprig_models.exploration.settling import Restless, settle
from looprig_models.exploration.survey import survey_rig
from looprig_models.pid import build_pid
from looprig_protocol.rig import Fallback, parse_rig
from tests.rigs import preset_rig
from tests.trials import SimulatedTrials

BENCH = """name = "bench"
rate_hz = 10
[[actuator]]
name = "u"
range = [-1, 1]
[[sensor]]
name = "y"
range = [-10, 10]
[plant]
model = "rc"
noise = [0.005]
"""


class Lag(OdePlant):
    step_s = 0.1

    def __init__(self, gain, time_constant_s):
        self.state, self.gain, self.time_constant_s = [0.0], gain, time_constant_s

    def derivative(self, state, u):
        return [(self.gain * u[0] - state[0]) / self.time_constant_s]

    def outputs(self):
        return self.state


def on_bench(plant):
    return SimulatedTrials(parse_rig(BENCH), plant=plant)


def test_the_survey_finds_a_reversed_rig_and_gains_that_hold_it():
    trials = on_bench(Lag(-6, 2.0))
    survey = survey_rig(trials)
    assert survey.gains[0, 0] == pytest.approx(-6 * -np.expm1(-survey.hold_s / 2), rel=0.05)
    assert survey.loops[0].direction == -1
    trials.use(build_pid(trials.rig, survey.loops))
    y = trials.follow(np.ones((100, 1)), np.ones((100, 1))).y
    assert y.max() < 1.35 and y[-20:].mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("time_constant_s", [-0.3, -5.0])
def test_an_unstable_rig_needs_gains_from_its_user(time_constant_s):
    with pytest.raises(LooprigError, match="unstable in open loop needs fallback gains"):
        survey_rig(on_bench(Lag(3, time_constant_s)))


def test_a_loop_that_oscillates_is_not_taken_for_settled():
    rig = preset_rig("rc")
    trials = SimulatedTrials(
        rig, build_pid(rig, [Fallback(sensor=y, ki=1.5) for y in ("y1", "y2")])
    )
    with pytest.raises(Restless):
        settle(trials, np.ones(2), np.full(2, 0.5), 24)
    assert trials.seconds < 80


def test_a_dead_actuator_is_named():
    with pytest.raises(LooprigError, match=r"No sensor answers u.*wiring"):
        survey_rig(on_bench(Lag(0, 1.0)))


def test_crossed_tanks_get_crossed_loops_and_never_overflow():
    rig = preset_rig("tanks-nmp", {"actuator.0.fallback": None, "actuator.1.fallback": None})
    trials = SimulatedTrials(rig, seed=7)
    loops = survey_rig(trials).loops
    assert [loop.sensor for loop in loops] == ["level2", "level1"]
    trials.use(build_pid(rig, loops))
    rounds = list(exploring.explore(trials, np.array(trials.bench.y), 40, 2800, seed=7))
    y = np.vstack([each.y for each in rounds])
    assert len(y) == 2800 and y.max() < 9.8 and (np.ptp(y, axis=0) > 4).all()


def test_exploration_keeps_to_narrow_limits_and_to_a_declared_rate():
    rig = preset_rig("rc", {"sensor.0.limits": [-0.5, 1.5], "sensor.1.max_rate": 0.5})
    trials, references = SimulatedTrials(rig, build_pid(rig)), []
    follow = trials.follow
    trials.follow = lambda *rows: references.append(rows[1]) or follow(*rows)
    y = np.vstack([each.y for each in exploring.explore(trials, np.zeros(2), 10, 3000, seed=0)])
    assert y[:, 0].min() > -0.5 and y[:, 0].max() < 1.5 and np.ptp(y[:, 0]) > 0.8
    assert np.abs(np.diff(np.vstack(references)[:, 1])).max() < 0.0501


def test_the_published_method_explores_for_as_long_as_the_paper_did():
    usual, as_long = (Options(explore_s, paper=True) for explore_s in (None, 1500))
    rig = preset_rig("rc")
    assert expected_rig_time(rig, usual) == expected_rig_time(rig, as_long)


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_writing_gains_only_adds_their_lines(tmp_path, mark, line_end):
    lines = [line for line in preset_text("rc").split("\n") if not line.startswith("fallback")]
    file, link = tmp_path / "real.toml", tmp_path / "rig.toml"
    file.write_bytes((mark + line_end.join(lines)).encode())
    file.chmod(0o640)
    link.symlink_to(file)
    before, loop = file.read_bytes(), Fallback(sensor="y2", kp=-0.5, ki=-2e-5)
    write_gains(link, [None, loop])
    assert [actuator.fallback for actuator in load_rig(link).actuators] == [None, loop]
    after = file.read_bytes().splitlines(keepends=True)
    assert b"".join(line for line in after if not line.startswith(b"fallback")) == before
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o640
