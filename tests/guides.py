"""The README and the guides, read as a newcomer would: for what to type."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs/examples"
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.M | re.S)


def commands(page):
    """The words after `looprig` in each line of the page's shell blocks."""
    shell = "".join(blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"(?:^ *|\| )looprig ([a-z].*)", shell, re.M)
    return [shlex.split(line, comments=True) for line in lines]


def execute(code):
    exec(code, variables := {})
    return variables
