"""Runs the core's tests and its fuzz target under ASan and UBSan, and counts the lines reached."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.firmware.board import INSTRUMENTED_CORE
from tests.firmware.compiler import CORE, HERE, gxx
from tests.firmware.corpus import write_corpus

INSTRUMENTS = ["--coverage", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MUTANTS = 40


def run(command, **environment):
    result = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def line_counts(folder):
    """A header's line counts if any unit reached it."""
    counts = Counter()
    for report in run(["gcov", "--json-format", "--stdout", *folder.glob("*.gcno")]).splitlines():
        for file in json.loads(report)["files"]:
            if (path := Path(file["file"])).parent == CORE:
                for line in file["lines"]:
                    counts[path.name, line["line_number"]] += line["count"]
    return counts


def test_the_core_is_covered_line_for_line_and_survives_the_sanitizers(tmp_path):
    """One test, as its three parts share a slow build. The fuzzer's lines do not count."""
    sources = sorted(CORE.glob("*.cpp"))
    others = [CORE.parent / "ports/native/native.cpp", HERE / "probe.cpp"]
    gxx(*INSTRUMENTS, "-c", *sources, *others, folder=tmp_path)
    gxx(*INSTRUMENTS, "-shared", *tmp_path.glob("*.o"), "-o", tmp_path / "core.so")
    run(
        [sys.executable, "-m", "pytest", "-qs", "-p", "no:cacheprovider", HERE / "core"],
        # ASan needs libstdc++ beside it at start. Python keeps memory to its end on purpose.
        LD_PRELOAD=" ".join(
            gxx(f"-print-file-name={name}.so") for name in ("libasan", "libstdc++")
        ),
        ASAN_OPTIONS="detect_leaks=0",
        **{INSTRUMENTED_CORE: str(tmp_path / "core.so")},
    )
    counts = line_counts(tmp_path)
    without_lines = {source.name for source in sources} - {name for name, _ in counts}
    assert without_lines == {"crc.cpp"}  # The compiler works out its table.
    assert [f"{name}:{line}" for (name, line), count in sorted(counts.items()) if not count] == []

    objects = [tmp_path / f"{source.stem}.o" for source in sources]
    target = [HERE / "fuzz_board.cpp", HERE / "fuzz_driver.cpp"]
    gxx(*INSTRUMENTS, *target, *objects, "-o", tmp_path / "fuzz")
    corpus = write_corpus(tmp_path / "corpus")
    runs = run([tmp_path / "fuzz", 1, MUTANTS, *corpus], ASAN_OPTIONS="detect_leaks=0")
    assert int(runs) == len(corpus) * (MUTANTS + 1)
