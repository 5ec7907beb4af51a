"""Prints figures as Markdown tables, each beside its must and its goal."""

import contextlib
import os
import tempfile

missed = []


def heading(title):
    print(f"\n## {title}\n\n| what | measured | must | goal | |\n| --- | --- | --- | --- | --- |")


def shown(value):
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def figure(what, value, must=None, goal=None, *, higher_is_better=False):
    """With no must and no goal, it is a baseline or plain information."""

    def meets(limit):
        return value >= limit if higher_is_better else value <= limit

    verdict = ""
    if must is not None and not meets(must):
        verdict = "MUST MISSED"
        missed.append(f"{what}: {value:.3g} against {must:.3g}")
    elif goal is not None:
        verdict = "goal met" if meets(goal) else "goal missed"
    cells = ["" if each is None else shown(each) for each in (value, must, goal)]
    print(f"| {what} | {' | '.join(cells)} | {verdict} |", flush=True)


@contextlib.contextmanager
def private_folders():
    """Works in a fresh folder, away from the user's rigs."""
    with tempfile.TemporaryDirectory(prefix="bench") as folder, contextlib.chdir(folder):
        os.environ.update(
            XDG_RUNTIME_DIR=folder,
            XDG_STATE_HOME=f"{folder}/state",
            XDG_CONFIG_HOME=f"{folder}/config",
        )
        yield
