"""Commands that go on until they are ended."""

import contextlib
import json
import subprocess
import sys
import time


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


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result
