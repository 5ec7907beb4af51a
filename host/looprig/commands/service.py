"""Run the rig's daemon as a systemd service, from boot.

With sudo it is a system service, which has real-time rights and which the group `looprig` may
use. Without, it is a service of your own. It starts safe, unless the rig file says otherwise.

    looprig service install --dry-run
    sudo "$(which looprig)" service install --rig oven.toml
    sudo "$(which looprig)" service uninstall --rig oven.toml
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import looprig
from looprig.cli.options import add_json, add_rig
from looprig.cli.report import Report
from looprig.client.client import Client
from looprig.client.routes import NoDaemon
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.paths import SERVICE_GROUP, RigPaths, unit_name
from looprig_protocol.rig import load_rig
from looprig_protocol.rig_source import read_rig_name
from looprig_protocol.serial.configuration import configuration
from looprig_protocol.status import is_armed

if TYPE_CHECKING:
    from looprig_daemon.service.plan import Plan, Scope

SYSTEMD_IS_RUNNING = Path("/run/systemd/system")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["install", "uninstall"])
    add_rig(parser)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--system", action="store_true", help="the default with sudo")
    scope.add_argument("--user", action="store_true", help="the default without")
    parser.add_argument(
        "--account", metavar="NAME", help="whom a system service runs as; default: who ran sudo"
    )
    parser.add_argument("--dry-run", action="store_true", help="show every step, and do none")
    parser.add_argument(
        "--root", type=Path, default="/", metavar="FOLDER", help="only write the files, under this"
    )
    parser.add_argument("--force", action="store_true", help="replace what is in the way")
    add_json(parser)


def run(arguments: Namespace) -> Report:
    if sys.platform != "linux":
        raise LooprigError("A service needs Linux with systemd. Run `looprig daemon` instead.")
    from looprig_daemon.service.plan import Scope, installation, removal

    system = arguments.system or (os.geteuid() == 0 and not arguments.user)
    scope, name = Scope(system, arguments.root.resolve()), read_rig_name(arguments.rig)
    installing, obstacle = arguments.action == "install", None
    if installing:
        settings, obstacle = _settings(arguments, scope)
        plan = installation(scope, name, arguments.rig.absolute(), settings, arguments.force)
    else:
        RigPaths(name)  # Refuses a name that is no file name.
        plan = removal(scope, name)
    data = {
        "unit": unit_name(name),
        "scope": "system" if system else "user",
        "files": {str(path): text for path, text in plan.write.items()},
        "removed": plan.remove,
        "commands": plan.before + plan.after,
        "obstacle": obstacle,
    }
    if arguments.dry_run:
        return Report(data, "\n\n".join(filter(None, [plan.describe(), obstacle])))
    if scope.is_live:
        _check_machine(scope)
        if obstacle and not arguments.force:
            raise InputError(obstacle)
        check_idle(arguments.rig, scope, name)
    plan.carry_out()
    return Report(data, _outcome(plan, scope, name))


def _settings(arguments: Namespace, scope: "Scope") -> tuple[list[str], str | None]:
    """The lines that this rig adds to the unit, and what would keep it from starting."""
    from looprig_daemon.service import account, units

    rig = load_rig(arguments.rig)
    port = Path(rig.require_board().port)
    configuration(rig)
    if not scope.system:
        if arguments.account:
            raise InputError("A user's service runs as that user. Drop --account, or use sudo.")
        state = os.environ.get("XDG_STATE_HOME")
        return [units.environment("XDG_STATE_HOME", state)] if state else [], None
    user = account.choose_account(arguments.account)
    settings = [f"User={user}", f"SupplementaryGroups={account.serial_group(port)}"]
    for needed in (arguments.rig.absolute(), Path(sys.executable), Path(looprig.__file__)):
        if closed := account.first_closed(user, needed):
            return settings, (
                f"The service would run as {user!r}, to whom {closed} is closed, so it could not "
                f"read {needed}. Move that, or name another --account."
            )
    return settings, None


def _check_machine(scope: "Scope") -> None:
    if not SYSTEMD_IS_RUNNING.is_dir():
        raise LooprigError(
            "systemd is not running here. Run `looprig daemon` instead, or stage the files for "
            "another machine with --root."
        )
    if scope.system and os.geteuid() != 0:
        raise LooprigError(f"A system service needs root. Run it as `sudo {sys.argv[0]} ...`.")


def check_idle(rig: Path, scope: "Scope", name: str) -> None:
    """Installing restarts the service, and removing ends it."""
    try:
        with Client(rig) as client:
            armed = is_armed(client.status())
    except NoDaemon:
        return
    except LooprigError:
        armed = False  # A stuck service must still be removable.
    if not scope.drop_in(name).exists():
        raise LooprigError(f"The rig {name!r} already has a daemon. End that one first.")
    if armed:
        raise LooprigError("The rig is armed. Run `looprig stop` first.")


def _outcome(plan: "Plan", scope: "Scope", name: str) -> str:
    lines = [f"Wrote {path}" for path in plan.write] + [f"Removed {path}" for path in plan.remove]
    if plan.remove:
        lines.append("The recordings and what was learned are kept.")
    elif scope.is_live:
        whose = "" if scope.system else " --user"
        lines.append(f"It is running. Its log: journalctl{whose} -fu {unit_name(name)}")
        if scope.system:
            lines.append("It keeps its own state, so load your controller into it once.")
            lines.append(f"To let someone else in: sudo usermod -aG {SERVICE_GROUP} NAME")
    return "\n".join(lines)
