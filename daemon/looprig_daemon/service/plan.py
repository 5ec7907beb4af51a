"""What installing or removing a service does, worked out before any of it is done."""

import contextlib
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from looprig_daemon.service import units
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.files import write_atomically
from looprig_protocol.paths import SYSTEM_UNITS, unit_name

UDEV_RULE = Path("/etc/udev/rules.d") / units.RULE_NAME
ACCOUNTS = Path("/etc/sysusers.d/looprig.conf")
TEMPLATE = unit_name("")
DROP_IN = "rig.conf"
Command = list[str]


@dataclass(frozen=True)
class Scope:
    """Under a `root` other than /, files are staged there and nothing is run."""

    system: bool
    root: Path = Path("/")

    @property
    def is_live(self) -> bool:
        return self.root == Path("/")

    @property
    def units(self) -> Path:
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
        return self.place(SYSTEM_UNITS if self.system else home / "systemd/user")

    def place(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def drop_in(self, name: str) -> Path:
        return self.units / f"{unit_name(name)}.d" / DROP_IN

    def systemctl(self, *words: str) -> Command:
        return ["systemctl", *([] if self.system else ["--user"]), *words]


@dataclass
class Plan:
    before: list[Command] = field(default_factory=list)
    write: dict[Path, str] = field(default_factory=dict)
    remove: list[Path] = field(default_factory=list)
    after: list[Command] = field(default_factory=list)

    def describe(self) -> str:
        steps = [f"Run: {shlex.join(command)}" for command in self.before]
        steps += [f"Write {path}:\n\n{_indented(text)}\n" for path, text in self.write.items()]
        steps += [f"Remove {path}" for path in self.remove]
        return "\n".join(steps + [f"Run: {shlex.join(command)}" for command in self.after])

    def carry_out(self) -> None:
        for command in self.before:
            _run(command)
        umask = os.umask(0o022)  # Clients look for the service's folder, whoever they are.
        try:
            for path, text in self.write.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text.encode())
        finally:
            os.umask(umask)
        for path in self.remove:
            path.unlink()
            if path.name == DROP_IN:
                with contextlib.suppress(OSError):  # A user's own overrides stay.
                    path.parent.rmdir()
        for command in self.after:
            _run(command)


def installation(scope: Scope, name: str, rig: Path, settings: list[str], force: bool) -> Plan:
    drop_in = scope.drop_in(name)
    plan = Plan()
    plan.write[scope.units / TEMPLATE] = units.template(scope.system)
    plan.write[drop_in] = units.drop_in(Path(sys.executable), rig, settings)
    if scope.system:
        plan.write[scope.place(UDEV_RULE)] = units.udev_rule()
        plan.write[scope.place(ACCOUNTS)] = units.accounts()
    if not force:
        for path in plan.write:
            if path.exists() and not _is_ours(path):
                raise InputError(f"{path} was written by hand. Replace it with --force.")
        if drop_in.exists() and units.rig_argument(rig) not in drop_in.read_text("utf-8"):
            raise InputError(
                f"The service {name!r} runs another rig file; see {drop_in}. Give this rig "
                "another `name`, or replace that service with --force."
            )
    if scope.is_live:
        if scope.system:
            plan.after += [["systemd-sysusers", str(ACCOUNTS)], ["udevadm", "control", "--reload"]]
        plan.after += [
            scope.systemctl("daemon-reload"),
            scope.systemctl("enable", unit_name(name)),
            scope.systemctl("restart", unit_name(name)),
        ]
        if not scope.system:
            # Otherwise the service ends at logout, and does not start at boot.
            plan.after.append(["loginctl", "enable-linger"])
    return plan


def removal(scope: Scope, name: str) -> Plan:
    """Recordings and learned state stay, and so does the account that owns them."""
    drop_in = scope.drop_in(name)
    if not drop_in.exists():
        other = "--user, without sudo" if scope.system else "sudo"
        raise InputError(
            f"There is no service {name!r} in {scope.units}. Check --rig, or try {other}."
        )
    plan = Plan(remove=[drop_in])
    if list(scope.units.glob(f"{unit_name('*')}.d/{DROP_IN}")) == [drop_in]:
        shared = [scope.units / TEMPLATE]
        shared += [scope.place(UDEV_RULE), scope.place(ACCOUNTS)] if scope.system else []
        plan.remove += [path for path in shared if path.exists() and _is_ours(path)]
    if scope.is_live:
        plan.before.append(scope.systemctl("disable", "--now", unit_name(name)))
        plan.after.append(scope.systemctl("daemon-reload"))
    return plan


def _is_ours(path: Path) -> bool:
    return units.is_ours(path.read_text("utf-8", "replace"))


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.splitlines())


def _run(command: Command) -> None:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise LooprigError(f"`{shlex.join(command)}` failed: {' '.join(result.stderr.split())}")
