"""Every command explains itself, and the shell can complete it."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from looprig.cli.main import command_files, parse, run

COMPLETE = """
eval "$(looprig completion bash)"
COMP_LINE=$1 COMP_POINT=${#1}
$(complete -p looprig | sed -E 's/.*-F ([^ ]+).*/\\1/') looprig
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize("name", command_files())
def test_help_has_examples_that_parse(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        run([name, "--help"])
    # An example starts a line, or follows a pipe, sudo or $(. It ends where the shell takes over.
    pattern = rf"(?:^ *|\| |sudo |\$\()looprig ({name}\b[^|>#\n]*?)(?:\)\"|[|>#]|  |$)"
    examples = re.findall(pattern, capsys.readouterr().out, re.M)
    assert examples
    for example in examples:
        assert parse([word.strip("[]") for word in shlex.split(example)]).run


@pytest.mark.parametrize("name", command_files())
def test_a_wrong_option_gets_a_short_refusal(name, capsys):
    assert run([name, "--no-such-option"]) == 2
    output, message = capsys.readouterr()
    assert not output and len(message.splitlines()) <= 2 and "--help" in message


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("looprig dash", "dashboard"),
        ("looprig watch --w", "--window"),
        ("looprig init whe", "wheel"),
    ],
)
def test_bash_completes(typed, offered):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "--norc", "-c", COMPLETE, "bash", typed]
    result = subprocess.run(
        command, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert offered in result.stdout.split(), result.stderr
