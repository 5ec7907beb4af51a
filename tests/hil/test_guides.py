"""The commands and links in the README and the guides."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from looprig.cli.main import parse, run
from looprig.simulator.stack import Stack

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(text):
    shell = "".join(re.findall(r"^```(?:sh|bash|console)?\n(.*?)^```", text, re.M | re.S))
    lines = re.findall(r"(?:^ *|\| |sudo )looprig ([a-z].*)", shell.replace("\\\n", " "), re.M)
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]


def test_the_readmes_session_runs_as_written(capsys):
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    section = PAGES[0].read_text("utf-8").split("## By hand")[1].split("\n## ")[0]
    first, *rest = commands_in(section)
    assert run(first) == 0
    with Stack(Path("rig.toml")):
        for words in rest:
            assert run(words) == 0, capsys.readouterr().err
    [mse] = re.findall(r"^y1 +(\S+)", capsys.readouterr().out.split("Played")[1], re.M)[:1]
    assert float(mse) < 2e-3 and Path("run.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    for words in commands_in(text):
        assert parse(words).run
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs
