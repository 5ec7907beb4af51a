"""Commands that go on until they are ended."""

import contextlib
import json
import subprocess
import sys


@contextlib.contextmanager
def running(*words):
    """Yields the JSON that the command prints as it starts, with its `pid`. It must end cleanly."""
    command = [sys.executable, "-m", "looprig", *words, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline()) | {"pid": process.pid}
        finally:
            process.terminate()
        assert process.communicate() == (b"", b"")
        assert process.returncode == 0
