"""collect, primitives, plan and commission, through the real daemon."""

import io
from pathlib import Path

import numpy as np
import pytest

from looprig import Client, LooprigError, build_controller, load_rig
from looprig.commissioning.live_trials import LiveTrials, armed, borrowing
from looprig.commissioning.progress import Explored
from looprig.commissioning.proving import Prover
from looprig.demos.rc import trajectory
from looprig.tables import read_log
from looprig_models.pid import build_pid
from looprig_models.reference_model import from_rig
from looprig_protocol.rig import Fallback


@pytest.fixture
def trials_played(monkeypatch):
    """Counts the trials, and calls `at[n]` before the nth."""

    class Counter:
        count, at = 0, {}

    play = Client.run

    def counted(*arguments, **options):
        Counter.count += 1
        Counter.at.pop(Counter.count, int)()
        return play(*arguments, **options)

    monkeypatch.setattr(Client, "run", counted)
    return Counter


def interrupt():
    raise KeyboardInterrupt


def test_collect_records_a_log_and_leaves_the_rig_as_it_was(start, looprig, trials_played):
    client = start("rc").client
    mine = client.load(build_pid(client.rig, [Fallback(sensor="y1", ki=0.1)] * 2))["digest"]
    assert looprig("collect")["file"] == "data.mcap"
    log = read_log(Path("data.mcap"), client.rig)
    assert not ((np.diff(log.time_s) > 0.11) & (np.diff(log.time_s) < 0.55)).any()
    assert len(log.y) > 2900 and (np.ptp(log.y, axis=0) > 4).all()
    assert (client.status()["mode"], client.status()["controller"]["digest"]) == ("safe", mine)
    assert "exists" in looprig("collect", "-o", "data.mcap", status=2)["error"]

    trials_played.at[trials_played.count + 3] = client.stop
    assert "not armed" in looprig("collect", "-o", "part.csv", status=1)["error"]
    assert client.status()["mode"] == "safe"
    part = read_log(Path("part.csv"), client.rig)
    assert 100 < len(part.y) < 400
    # The actuators in a row are those in force from it: a2 moves y2 within the same tick.
    causes = np.column_stack([part.y, part.u])[:-1]
    assert np.linalg.lstsq(causes, part.y[1:, 1])[0][3] == pytest.approx(0.95, abs=0.15)


def test_primitives_survive_an_interruption_and_serve_their_own_controller(
    start, looprig, trials_played
):
    client = start("rc").client
    assert "none is loaded" in looprig("primitives", status=1)["error"]
    client.load(build_pid(client.rig))
    target = trajectory(client.rig)
    rows = np.column_stack([np.arange(len(target)) / 10, target])
    np.savetxt("path.csv", rows, delimiter=",", header="time,y1,y2", comments="")
    assert "no primitives yet" in looprig("plan", "path.csv", status=1)["error"]

    trials_played.at[12] = interrupt
    looprig("primitives", status=130)
    assert client.status()["mode"] == "safe"
    assert looprig("primitives")["used"]
    assert trials_played.count - 12 < 11
    assert "--force" in looprig("primitives", status=2)["error"]

    client.arm()
    assert max(looprig("stream", "path.csv")["mse"].values()) < 1e-4
    assert looprig("plan", "path.csv", "--limit", "y1=-0.5:0.5")["method"] == "the primitives"
    plan = np.loadtxt("planned.csv", delimiter=",", skiprows=1)
    assert 0.46 < np.abs(client.run(plan[:, 1:3], reference=plan[:, 3:]).tracked[:, 0]).max() < 0.51
    refined = looprig(
        "primitives", "--refine", "path.csv", "--scale", "2.4", "--trials", "3", "-o", "best.csv"
    )
    assert refined["mse"]["y2"] < 0.5 * refined["trials"][0]["y2"]
    plan = np.loadtxt("best.csv", delimiter=",", skiprows=1)
    errors = client.run(plan[:, 1:3], reference=plan[:, 3:]).error[plan[:, 0] >= 0]
    assert np.mean(errors[:, 1] ** 2) < 1.5 * refined["mse"]["y2"]

    client.load(build_pid(client.rig, [Fallback(sensor=name, ki=0.2) for name in ("y1", "y2")]))
    assert min(looprig("stream", "path.csv")["mse"].values()) > 1e-3


def test_commission_asks_finds_gains_resumes_and_reports(
    start, looprig, trials_played, monkeypatch
):
    edit = {"actuator.0.fallback": None, "sensor.0.unit": "<b>rad/s"}
    client = start("motor", edit=edit).client
    for answer, status in (("", 2), ("n\n", 1)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert "moved" in looprig("commission", status=status)["error"]
    assert not Path("commissioning").exists() and client.status()["sensors"]["speed"] == 0

    trials_played.at[10] = interrupt
    looprig("commission", "--yes", status=130)
    assert load_rig("rig.toml").actuators[0].fallback is None
    result = looprig("commission", "--yes")
    assert result["winner"] == "L1"
    assert result["mse"]["speed"] < 0.1 * result["compared"]["PI"]["speed"]
    assert load_rig("rig.toml").actuators[0].fallback.ki > 0
    status = client.status()
    assert (status["mode"], status["controller"]["kind"]) == ("safe", "aivi")
    page = Path(result["report"]).read_text()
    assert page.count("<img") == 4 and "L1 + L3" in page and "<b>" not in page
    assert "--force" in looprig("commission", "--yes", status=2)["error"]


def test_a_controller_that_strays_in_its_trial_is_passed_over(start):
    client = start("rc").client
    rig = client.rig

    def candidate(kp):
        def law(tick):
            return kp * (tick.r[0] - tick.y) + 0.15 * tick.r[0]

        return build_controller(rig, law, kind="test", reference_model=from_rig(rig))

    def lagged(tick):
        state = tick.state("lag", seed=tick.y)
        tick.store("lag", state + 0.17 * (tick.r[0] - state))
        return 0.152 * state

    good = build_controller(rig, lagged, kind="test", reference_model=from_rig(rig))
    prover = Prover(client, LiveTrials(client), Explored([0, 0], [0.5, 0.5], None))
    with borrowing(client, build_pid(rig)), armed(client):
        proof = prover.prove({"unstable": candidate(-0.5), "good": good}, paper=False)
        assert proof.winner == "good" and "fallback took over" in proof.rejections[0]
        with pytest.raises(LooprigError, match=r"times the PI's RMS error.*\nNothing was loaded"):
            prover.prove({"hasty": candidate(0.15)}, paper=False)
    assert client.status()["controller"] is None
