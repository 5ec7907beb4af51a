"""Runs the benchmark sections, or those that are named. Each is a module here with `run()`."""

import importlib
import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Sections work in folders of their own, and the programs that they start import from here.
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])

from tests.bench import scoring

sections = sorted(file.stem[6:] for file in Path(__file__).parent.glob("bench_*.py"))
for name in sys.argv[1:] or sections:
    if name not in sections:
        sys.exit(f"There is no section {name!r}. Known are: {', '.join(sections)}.")
    with scoring.private_folders():
        importlib.import_module(f"tests.bench.bench_{name}").run()
print("\nMissed musts:", *(scoring.missed or ["none"]), sep="\n  ")
