"""Commented rig files that run unedited on the simulated board."""

from pathlib import Path

FOLDER = Path(__file__).parent


def preset_names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def preset_text(name: str) -> str:
    return (FOLDER / f"{name}.toml").read_text("utf-8")
