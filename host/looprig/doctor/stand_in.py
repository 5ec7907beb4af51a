"""A daemon for the length of an examination, so that it is the real path that gets measured."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from looprig.client.client import Client
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig_source import parse_toml, read_rig_text

START_S = 60.0
END_S = 15.0


@contextlib.contextmanager
def stand_in_daemon(rig_path: Path, port: str, client: Client) -> Iterator[None]:
    """It shares the rig's state, so a reset that it sees is remembered. It never arms."""
    document = parse_toml(read_rig_text(rig_path), rig_path)
    document["board"]["port"] = port
    document.setdefault("safety", {})["arm_at_start"] = False
    document.pop("remote", None)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("a+") as log:
        (copy := Path(folder) / "rig.toml").write_text(tomlkit.dumps(document), "utf-8")
        daemon = subprocess.Popen(
            [sys.executable, "-P", "-m", "looprig", "daemon", "--rig", str(copy)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
            env=os.environ | {"LOOPRIG_END_WITH_INPUT": "1"},
        )
        try:
            _wait_for(daemon, client)
            yield
        except LooprigError as error:
            # If it ended by itself, its last words say more than a lost connection does.
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(2)
            log.seek(0)
            _, has_words, last_words = log.read().rpartition("looprig: ")
            raise LooprigError(last_words.strip() if has_words else str(error)) from None
        finally:
            try:
                daemon.communicate(timeout=END_S)
            except subprocess.TimeoutExpired:
                daemon.kill()
                daemon.wait()


def _wait_for(daemon: "subprocess.Popen[bytes]", client: Client) -> None:
    deadline = time.monotonic() + START_S
    while daemon.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(LooprigError):
            if client.status()["realtime"]:
                return
        time.sleep(0.05)
    raise LooprigError("No daemon would start. Run `looprig daemon` to see why.")
