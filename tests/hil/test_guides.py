"""The commands of the README and the guides, run in their order on the simulated rigs."""

import contextlib
import re
import shutil
from pathlib import Path

import onnx
import pytest

from looprig.cli.main import parse
from looprig.recordings.reading import read_recording
from looprig.simulator.stack import Stack
from looprig_protocol.rig_source import read_rig_name
from tests.guides import EXAMPLES, PAGES, blocks, commands, execute, text_of
from tests.network import free_ports
from tests.observing import eventually, recordings_of
from tests.unit.test_import_policy import network

# These need a terminal, a board or a writer of their own, or take long. Other tests run them.
ONLY_PARSED = r"(sim|daemon|demo|flash)\b|stream -$"
PLOTTED_NEXT = ("README.md", "streaming.md")
RUN_UP_TICKS = 50


@pytest.fixture
def follow(looprig):
    """Runs a page's commands, and returns each one's result by its line.

    After `init` it starts the simulator and the daemon, as the pages say to: `follow.client`.
    """
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    with contextlib.ExitStack() as stacks:

        def run(page, without=(), swap=None):
            results = {}
            for words in commands(page):
                if re.match(ONLY_PARSED, line := " ".join(words)) or set(words) & set(without):
                    continue
                typed = [(swap or {}).get(word, word) for word in words]
                results[line] = looprig(*typed, *["--yes"] * (line == "commission"))
                if page in PLOTTED_NEXT and words[0] == "stream" and "mse" in results[line]:
                    wait_for_the_recording(results[line]["ticks"])
                if words[0] == "init":
                    run.client = stacks.enter_context(Stack(Path("rig.toml"))).client
            return results

        yield run


def wait_for_the_recording(ticks):
    """With no process to start, the next command could get to the file before the recorder."""

    def has_the_run():
        runs = read_recording(recordings_of(read_rig_name(Path("rig.toml")))[-1]).runs
        return runs and 0 <= len(runs[-1]) - ticks < RUN_UP_TICKS

    eventually(has_the_run)


def result_of(results, start):
    return next(result for line, result in results.items() if line.startswith(start))


def test_the_readme_and_the_pages_that_go_on_from_it(follow, looprig):
    readme = follow("README.md", without=["commission"])
    assert result_of(readme, "stream")["mse"]["y1"] < 2e-3
    assert result_of(readme, "plot")["runs"][0]["mse"]["y1"] < 2e-3 and Path("run.png").exists()

    planning = follow("primitives.md")
    for line in ("stream path.csv", "stream planned.csv", "stream refined.csv"):
        assert max(planning[line]["mse"].values()) < 1e-3
    streaming = follow("streaming.md", without=["bake.csv"])
    assert streaming["stream path.csv"]["ticks"] == 251 and Path("preview.png").exists()
    assert result_of(streaming, "stream --signal sine")["mse"]["y1"] < 1e-3
    assert follow("recordings.md")["replay"]["exact"] and Path("compared.html").exists()
    assert follow("service.md")["status"]["mode"] == "control"

    signature = "(float[1,4] obs) => (float[1,2] action)"
    onnx.save(network(signature, "action = MatMul(obs, w)"), "policy.onnx")
    follow("controllers.md")
    assert looprig("load", "controller.onnx", "--shadow")

    follow_remote_page(follow, looprig)
    [code] = blocks("recordings.md", "python")
    assert len(execute(code)["last"]) > 200
    assert len(follow("simulator.md")) == 2


def follow_remote_page(follow, looprig):
    """Loopback stands in for the network."""
    port, [table] = free_ports(), blocks("remote.md", "toml")
    with Path("rig.toml").open("a") as rig:
        rig.write(f"{table.replace('0.0.0.0', '127.0.0.1')}port = {port}\n")
    looprig("stop"), looprig("reload")
    allowed = looprig("keys", "allow", "ada", looprig("keys", "new")["key"])
    looprig("keys", "trust", address := allowed["address"], allowed["rig_key"])
    remote = follow("remote.md", swap={"pi.local": address})
    assert max(result_of(remote, "stream")["mse"].values()) < 1e-3
    [code] = blocks("remote.md", "python")
    execute(code.replace("pi.local", address))


def test_commissioning_and_learning_on_the_motor(follow):
    follow("commissioning.md")
    assert Path("commissioning/report.html").exists() and Path("data-2.mcap").exists()
    Path("data.mcap").unlink()
    follow("learning.md")
    assert follow.client.status()["controller"]["name"] == "learned.onnx"


def test_the_arm_page(follow):
    follow("arm.md")
    follow.client.wait(3)
    hand = follow.client.status()["sensors"]
    assert [hand["x"], hand["y"]] == pytest.approx([0.6, 0.1], abs=0.01)


def test_the_rotational_page(follow):
    assert result_of(follow("rotational.md"), "stream")["rms_error"]["angle"] < 0.005


def test_the_streaming_pages_oven(start, looprig):
    start("oven").client.arm()
    [words] = [words for words in commands("streaming.md") if "bake.csv" in words]
    result = looprig(*(EXAMPLES / x if x == "bake.csv" else x for x in words))
    assert result["waited_s"] > 0 and result["max_error"]["temperature"] < 5


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    for words in commands(page):
        assert parse(words).run
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        file = PAGES[page].parent / target if target else PAGES[page]
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs
