"""Controllers on their way to the loop, and what they learn on its way to the disk."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from looprig_daemon.recorder.recorder import Recorder
from looprig_daemon.supervisor.caller import Caller
from looprig_daemon.supervisor.stored import Stored
from looprig_daemon.supervisor.vetting import Vetting
from looprig_daemon.worker import Worker
from looprig_models.runtime.arrays import Floats, pack_arrays
from looprig_models.runtime.description import LEARNED, TABLE, Description, digest_of
from looprig_protocol import requests
from looprig_protocol.errors import LooprigError
from looprig_protocol.files import write_atomically
from looprig_protocol.paths import RigPaths
from looprig_protocol.recording import checkpoint_attachment
from looprig_protocol.rig import Rig

log = logging.getLogger(__name__)
MOST_LOADING = 4
SAVE_EVERY_S = 30.0


class Loaded(NamedTuple):
    name: str
    digest: str
    description: Description
    learns: bool
    temporary: bool


class Controllers:
    def __init__(
        self,
        rig: Rig,
        paths: RigPaths,
        stored: Stored,
        recorder: Recorder,
        disk: Worker,
        order: Callable[..., None],
    ) -> None:
        self._rig, self._paths, self._stored = rig, paths, stored
        self._recorder, self._disk, self._order = recorder, disk, order
        self.vetter = Worker()
        self._vetting = Vetting(rig)
        self.active: Loaded | None = None
        self.shadow: Loaded | None = None
        self.problem: str | None = None
        self.loading = 0
        self._save_due = time.monotonic() + SAVE_EVERY_S

    def load(self, request: requests.Load, caller: Caller, fresh: bool = False) -> None:
        def on_vetted(result: Future[Loaded]) -> None:
            if error := result.exception():
                return finish(error)
            loaded, remembered = result.result(), self._stored.now
            if self.active and self.active.digest == loaded.digest and loaded.learns and not fresh:
                # The newest learned state is in the loop, so it goes to the disk first.
                return self.save(lambda _: start(loaded, remembered.frozen))
            start(loaded, remembered.frozen and remembered.controller == loaded.digest)

        def start(loaded: Loaded, frozen: bool) -> None:
            learned = self._paths.learned_file(loaded.digest)
            self._order(
                "load",
                lambda error: finish(error) if error else on_running(loaded, frozen),
                file=str(self._paths.controller_file(loaded.digest)),
                learned=str(learned) if learned.exists() and not fresh else None,
                frozen=frozen,
                shadow=request.shadow,
            )

        def on_running(loaded: Loaded, frozen: bool) -> None:
            if request.shadow:
                self.shadow = loaded
            else:
                self.active, self.problem = loaded, None
                if not loaded.temporary:
                    self._stored.update(
                        controller=loaded.digest, controller_name=loaded.name, frozen=frozen
                    )
            log.info("Loaded %r (%s).", loaded.name, loaded.description.kind)
            if fresh:
                return self.save(finish)
            finish(None)

        def finish(error: BaseException | str | None) -> None:
            self.loading -= 1
            if error is None:
                return caller.succeed(
                    controller=self.describe(self.shadow if request.shadow else self.active)
                )
            if not caller.waiting:
                self.problem = f"The last controller could not be loaded again. {error}"
                log.error(self.problem)
            caller.fail(error)

        if self.loading >= MOST_LOADING:
            return caller.fail("Other controllers are still loading. Ask again later.")
        self.loading += 1
        self.vetter.submit(lambda: self._vet(request), on_vetted)

    def restore(self, caller: Caller) -> None:
        """Loads the rig's last controller."""
        digest, name = self._stored.now.controller, self._stored.now.controller_name
        if not (digest and name):
            return caller.succeed()
        try:
            content = self._paths.controller_file(digest).read_bytes()
        except OSError as error:
            self.problem = f"The last controller is gone ({error}). Load one again."
            return caller.fail(self.problem)
        self.load(requests.Load(content, name), caller)

    def unload(self, request: requests.Unload, caller: Caller) -> None:
        if request.shadow and not self.shadow:
            raise LooprigError("No shadow is loaded. Leave out --shadow to unload the controller.")
        if request.shadow:
            self.shadow = None
        elif self.active and self.active.temporary and self._stored.now.controller:
            return self.restore(caller)
        else:
            self.active = self.problem = None
            self._stored.update(controller=None, controller_name=None, frozen=False)
        self._order("unload", caller.finish, shadow=request.shadow)

    def learning(self, request: requests.Learning, caller: Caller) -> None:
        active = self.active
        if not (active and active.learns):
            raise LooprigError("No controller that learns is loaded. Load one first.")
        if request.action == "reset":
            content = self._paths.controller_file(active.digest).read_bytes()
            self.load(requests.Load(content, active.name, temporary=active.temporary), caller, True)
        elif request.action == "fetch":
            file = self._paths.learned_file(active.digest)
            self.save(
                lambda error: (
                    caller.fail(error) if error else caller.succeed(content=file.read_bytes())
                )
            )
        else:
            self._stored.update(frozen=request.action == "freeze")
            self._order("freeze", caller.finish, frozen=request.action == "freeze")

    def save(self, then: Callable[[str | None], None] = lambda _: None) -> None:
        """Calls back once the learned state is on the disk."""
        self._save_due = time.monotonic() + SAVE_EVERY_S
        if not (self.active and self.active.learns):
            return then(None)

        def after_writes(error: str | None) -> None:
            self._disk.submit(int, lambda _: then(error or self.problem))

        self._order("checkpoint", after_writes, purpose="save")

    def maintain(self, now: float, mode: str) -> None:
        if now > self._save_due and mode == "control":
            self.save()

    def on_checkpoint(self, mark: dict[str, Any], arrays: dict[str, Floats]) -> None:
        if mark["purpose"] != "save":
            return self._recorder.add((checkpoint_attachment(mark["number"]), arrays))

        def write() -> None:
            learned = {
                name: each for name, each in arrays.items() if name.startswith((LEARNED, TABLE))
            }
            write_atomically(self._paths.learned_file(mark["controller"]), pack_arrays(learned))

        def written(result: Future[None]) -> None:
            error = result.exception()
            self.problem = f"Learned state is not being saved: {error}." if error else None

        self._disk.submit(write, written)

    def describe(self, loaded: Loaded | None) -> dict[str, Any] | None:
        return loaded and {
            "name": loaded.name,
            "kind": loaded.description.kind,
            "digest": loaded.digest,
            "learns": loaded.learns,
            "frozen": self._stored.now.frozen,
        }

    def close(self) -> None:
        self._vetting.abandon()

    def _vet(self, request: requests.Load) -> Loaded:
        description, learns = self._vetting.vet(request.content)
        digest = digest_of(request.content)
        if not (file := self._paths.controller_file(digest)).exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, request.content)
        return Loaded(request.name, digest, description, learns, request.temporary)
