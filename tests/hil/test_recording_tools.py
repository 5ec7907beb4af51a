"""`recordings`, `inspect`, `plot`, `export` and `replay` on what the real daemon recorded."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from looprig.client.samples import Samples
from looprig.recordings.reading import read_recording
from looprig.recordings.replay import replay_recorded
from looprig.simulator.stack import Stack
from looprig.tables import read_log
from looprig_models.pid import build_pid
from looprig_models.planning.preview_filter import PreviewFilter
from looprig_protocol.errors import InputError
from looprig_protocol.paths import RigPaths
from looprig_protocol.recording import FLAGS, Flag, RowLayout
from tests.rigs import write_preset

NAME = "@<b>$y$"
WAVE = np.sin(np.arange(300) / 20)[:, None] * [0.5, -0.3]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """The fallback plays a wave. A PID then plays it too, takes a step, and is excited."""
    folder = tmp_path_factory.mktemp("recorded")
    edit = {"sensor.1.name": NAME, "actuator.1.fallback.sensor": NAME}
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as runtime:
        patch.setenv("XDG_RUNTIME_DIR", runtime)
        patch.setenv("XDG_STATE_HOME", str(folder))
        with Stack(write_preset("rc", folder / "rig.toml", edit)) as stack:
            client = stack.client
            client.arm()
            runs = [client.run(WAVE)]
            (folder / "pid.onnx").write_bytes(build_pid(client.rig))
            client.load(folder / "pid.onnx")
            runs.append(client.run(WAVE))
            client.set(y1=1.5)
            client.wait(30)
            client.stop()
            client.wait(1)
            client.arm()
            runs.append(client.run(WAVE, excitation=np.sign(WAVE[::-1]) / 10))
        (file,) = RigPaths("rc").recordings.glob("*.mcap")
    return folder, file, runs


def test_the_recording_holds_what_the_client_saw(session, looprig, monkeypatch):
    folder, file, runs = session
    recording = read_recording(file)
    for live, stored in zip(runs, recording.runs, strict=True):
        np.testing.assert_array_equal(live.rows, stored.rows)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    (listed,) = looprig("recordings")["recordings"]
    about = looprig("inspect", "latest")
    assert listed["name"] == file.name and about == looprig("inspect", file)
    assert listed["duration_s"] == pytest.approx(about["duration_s"], abs=0.11)
    assert (about["rows"], about["lost_ticks"]) == (len(recording.samples), 0)
    assert [each["mse"] for each in about["runs"]] == [each.mse for each in runs]
    assert about["controllers"] == [looprig("inspect", "pid.onnx")["digest"]]
    looprig("recordings", "--download", file.stem, "-o", "copy.mcap")
    assert Path("copy.mcap").read_bytes() == file.read_bytes()


def test_a_recorded_run_leaves_out_the_run_up_as_the_client_does(start):
    stack = start("rc")
    stack.client.arm()
    five_ahead = PreviewFilter(np.pad(np.eye(2)[None], ((0, 5), (0, 0), (0, 0))), ahead=5)
    live = stack.client.stream([WAVE], planner=five_ahead).result()
    stack.close()
    (stored,) = read_recording(*RigPaths("rc").recordings.glob("*.mcap")).runs
    np.testing.assert_array_equal(stored.target, WAVE)
    np.testing.assert_array_equal(stored.rows, live.rows)


def test_a_recording_and_its_exports_are_the_same_log(session, looprig):
    _, file, _ = session
    samples = read_recording(file).samples
    looprig("export", file, "-o", "run.csv")
    for path in (file, Path("run.csv")):
        log = read_log(path, samples.rig)
        np.testing.assert_array_equal(log.y, samples.sensors[:-1])
        np.testing.assert_array_equal(log.u, samples.applied[1:])
    assert Path("run.csv").read_text().startswith(f"time_s,y1,'{NAME},a1,a2,target.y1,")
    looprig("export", file, "-o", "run.mat")
    matlab = loadmat("run.mat", simplify_cells=True)
    np.testing.assert_array_equal(matlab["x__b__y_"], samples.sensors[:-1, 1])
    assert matlab["looprig"]["names"][2] == NAME
    assert looprig("export", file, "-o", "raw.csv", "--raw", "--run", "-1")["rows"] == len(WAVE)
    assert "--force" in looprig("export", file, "-o", "run.csv", status=2)["error"]


def test_samples_are_indexed_by_row_or_by_name(session):
    samples = session[2][0]
    assert samples[-1].tick.tolist() == [samples.tick[-1]]
    np.testing.assert_array_equal(samples[NAME], samples.sensors[:, 1])
    np.testing.assert_array_equal(samples["a1"], samples.applied[:, 0])
    with pytest.raises(InputError, match="did you mean 'y1'"):
        samples["Y1"]


def test_lost_and_estimated_ticks_are_no_part_of_a_log(session):
    whole = session[2][0][:10]
    rows = whole.rows.copy()
    rows[3, FLAGS] = Flag.ESTIMATED
    log = Samples(whole.rig, np.delete(rows, 7, axis=0)).log()
    assert (10 * log.time_s).round().tolist() == [0, 1, 4, 5, 8]
    np.testing.assert_array_equal(log.u, whole.applied[[1, 2, 5, 6, 9]])


def test_replay_is_exact_and_notices_one_changed_sample(session, looprig):
    folder, file, _ = session
    result = looprig("replay", file, "--plot", "replay.png", "-o", "replay.csv")
    assert result["exact"] and result["ticks"] > 900 and not result["skipped_ticks"]
    recording = read_recording(file)
    rows = recording.samples.rows.copy()
    rows[500, RowLayout(recording.rig).groups["sensors"]] += 0.01
    changed = dataclasses.replace(recording, samples=Samples(recording.rig, rows))
    differs = np.abs(replay_recorded(changed)[0] - recording.samples.command) > 0
    assert differs.any(axis=1).argmax() == 500
    other = looprig("replay", file, "--controller", folder / "pid.onnx")
    assert other["ticks"] > result["ticks"] and 0 < other["rms_difference"]["a1"] < 0.1


def test_plot_compares_runs_and_finds_the_step(session, looprig):
    _, file, runs = session
    compared = looprig("plot", file, "--run", "1", "--run", "2", "-o", "both.html")
    assert [each["mse"] for each in compared["runs"]] == [pytest.approx(x.mse) for x in runs[:2]]
    page = Path("both.html").read_text()
    assert "@&lt;b&gt;$y$" in page and "<b>" not in page
    (step,) = looprig("plot", file, "-o", "all.pdf")["runs"][0]["steps"]
    assert (step["sensor"], step["end"]) == ("y1", 1.5) and 0 < step["rise_s"] < step["settling_s"]
    assert Path("all.pdf").read_bytes().startswith(b"%PDF")
    Path("plot.png").write_text("mine")
    assert looprig("plot", file, "--to", "1")["file"] == "plot-2.png"
    assert "3 run(s)" in looprig("plot", file, "--run", "4", status=2)["error"]


def test_a_file_cut_off_anywhere_opens_with_all_that_is_whole(session):
    _, file, _ = session
    content, whole, counts = file.read_bytes(), read_recording(file).samples.rows, []
    for size in np.linspace(0, len(content) - 1, 60).astype(int):
        Path("cut.mcap").write_bytes(content[:size])
        try:
            cut = read_recording("cut.mcap")
        except InputError:
            assert not counts
            continue
        counts.append(len(cut.samples))
        np.testing.assert_array_equal(cut.samples.rows, whole[: counts[-1]])
    assert counts == sorted(counts) and counts[-1] == len(whole) and len(set(counts)) > 2


def test_a_damaged_part_is_left_out_and_reported(session):
    content, whole = bytearray(session[1].read_bytes()), read_recording(session[1]).samples
    content[content.rindex(b"\x28\xb5\x2f\xfd") + 40] ^= 0xFF  # Inside the last zstd frame.
    Path("damaged.mcap").write_bytes(content)
    damaged = read_recording("damaged.mcap")
    assert "1 damaged" in damaged.caveat
    np.testing.assert_array_equal(damaged.samples.rows, whole.rows[: len(damaged.samples)])
    Path("damaged.mcap").write_bytes(content.replace(b"rate_hz = 10", b"rate_hz = 20"))
    with pytest.raises(InputError, match="damaged"):
        read_recording("damaged.mcap")


def test_after_a_kill_a_previewing_controller_replays_through_lost_samples(start, looprig):
    stack = start("wheel")
    looprig("build", "rotational", "-o", "wheel.onnx")
    client, path = stack.client, 0.5 * (1 - np.cos(np.arange(1500) / 300))
    client.load("wheel.onnx")
    client.arm()
    client.run(path)
    client.learning("freeze")
    looprig("inject", "drop,share=0.1,way=samples,for=0.3")
    client.set(angle=0.2)
    client.wait(0.5)
    last = client.run(path[:500]).tick[-1]
    stack.wait_until(lambda _: looprig("inspect", "latest")["duration_s"] >= last / 1000)
    stack.daemon.kill()
    about = looprig("inspect", "latest")
    assert not about["closed"] and about["lost_ticks"]
    result = looprig("replay")
    assert result["exact"] and result["ticks"] > 2500
