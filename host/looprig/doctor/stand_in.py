"""A daemon for the length of an examination, so that it is the real path that gets measured."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from looprig.simulator.stack import Stack
from looprig_protocol.errors import LooprigError
from looprig_protocol.rig_source import parse_toml, read_rig_text

LAST_WORDS_S = 2.0


@contextlib.contextmanager
def stand_in_daemon(rig_path: Path, port: str) -> Iterator[None]:
    """It shares the rig's state, so a reset that it sees is remembered. It never arms."""
    document = parse_toml(read_rig_text(rig_path), rig_path)
    document["board"]["port"] = port
    document.setdefault("safety", {})["arm_at_start"] = False
    document.pop("remote", None)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder) / "rig.toml").write_text(tomlkit.dumps(document), "utf-8")
        with contextlib.closing(Stack(copy)) as stack:
            stack.start_daemon()
            try:
                stack.wait_until(lambda status: status["realtime"])
                yield
            except LooprigError as error:
                # If it ended by itself, its last words say more than a lost connection does.
                assert stack.daemon
                with contextlib.suppress(subprocess.TimeoutExpired):
                    stack.daemon.wait(LAST_WORDS_S)
                _, has_words, last_words = stack.log.rpartition("looprig: ")
                raise LooprigError(last_words.strip() if has_words else str(error)) from None
