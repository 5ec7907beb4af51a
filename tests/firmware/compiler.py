"""Builds the core and the tests' own C++ with g++."""

import shutil
import subprocess
from pathlib import Path

from looprig.simulator.native_build import firmware_folder
from tests.rigs import require

HERE, CORE = Path(__file__).resolve().parent, firmware_folder() / "core"


def gxx(*words, folder=None):
    require(shutil.which("g++"), "sudo apt-get install g++")
    command = ["g++", "-std=c++11", "-fPIC", f"-I{CORE}", *map(str, words)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
