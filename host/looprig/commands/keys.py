"""Let another machine reach a rig, with --connect.

Each step prints the next. Only public keys are ever shown, so any channel may carry them.

    looprig keys new                            on the laptop
    looprig keys allow ada KEY [--view-only]    on the rig's machine
    looprig keys trust pi.local KEY             on the laptop
    looprig status --connect pi.local

    looprig keys list
    looprig keys revoke ada
"""

import socket
from argparse import ArgumentParser, Namespace

from looprig.cli.options import DEFAULT_RIG, add_json, add_rig
from looprig.cli.report import Report
from looprig_protocol.address import DEFAULT_PORT, Address
from looprig_protocol.errors import InputError, LooprigError, suggest
from looprig_protocol.keys import Allowed, Grant, Identity, Keyring, Trusted, parse_key
from looprig_protocol.paths import RigPaths, unit_name
from looprig_protocol.rig import Rig, load_rig

LONGEST_NAME = 64


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    parsers = {}
    for action in (new, allow, trust, list_, revoke):
        name = action.__name__.rstrip("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        parsers[name].set_defaults(action=action)
        add_json(parsers[name])
    for name in ("allow", "revoke"):
        parsers[name].add_argument("name", metavar="NAME", help="whose key it is")
    parsers["trust"].add_argument("address", metavar="HOST[:PORT]")
    for name in ("allow", "trust"):
        parsers[name].add_argument("key", metavar="KEY")
        parsers[name].add_argument("--force", action="store_true", help="replace an earlier key")
    parsers["allow"].add_argument(
        "--view-only", action="store_true", help="status, telemetry and recordings, but no commands"
    )
    for name in ("allow", "revoke", "list"):
        add_rig(parsers[name])


def run(arguments: Namespace) -> Report:
    report: Report = arguments.action(arguments)
    return report


def new(_: Namespace) -> Report:
    """make your key if you have none, and show its public half"""
    key = Keyring.of_user().identity().public
    return Report(
        {"key": key},
        f"On the rig's machine, with your name for NAME, run:\n\n    looprig keys allow NAME {key}",
    )


def allow(arguments: Namespace) -> Report:
    """let a key reach this rig"""
    name, key, rig = arguments.name, parse_key(arguments.key), load_rig(arguments.rig)
    if not (name.isprintable() and 0 < len(name.strip()) <= LONGEST_NAME):
        raise InputError(f"A key's name is 1 to {LONGEST_NAME} printable characters.")
    keyring = _keyring_of(rig)
    allowed = keyring.read(Allowed) or Allowed()
    for other, grant in allowed.clients.items():
        if grant.key == key and other != name:
            raise InputError(f"That key is allowed as {other!r}. Use that name, or revoke it.")
        if other == name and grant.key != key and not arguments.force:
            raise InputError(f"{name!r} has another key. Choose a new name, or use --force.")
    rig_key = keyring.identity().public
    if key == rig_key:
        raise InputError("That is the rig's own key. Give the one from `looprig keys new`.")
    allowed.clients[name] = Grant(key, arguments.view_only)
    keyring.write(allowed)
    address = _address_of(rig)
    text = (
        f"{name} may {'view' if arguments.view_only else 'command'} the rig {rig.name!r}. On "
        f"their machine, run:\n\n    looprig keys trust {address} {rig_key}"
    )
    if not rig.remote:
        text += (
            f"\n\nThe rig does not listen yet. Add this to {arguments.rig}, and restart its "
            'daemon:\n\n    [remote]\n    address = "0.0.0.0"'
        )
    return Report({"name": name, "address": address, "rig_key": rig_key}, text)


def trust(arguments: Namespace) -> Report:
    """store the key of a rig on another machine"""
    address, key = str(Address.parse(arguments.address)), parse_key(arguments.key)
    keyring = Keyring.of_user()
    trusted = keyring.read(Trusted) or Trusted()
    if key == keyring.identity().public:
        raise InputError("That is your own key. Give the one that `looprig keys allow` printed.")
    if trusted.daemons.get(address, key) != key and not arguments.force:
        raise InputError(f"{address} has another key. If the rig's has changed, use --force.")
    trusted.daemons[address] = key
    keyring.write(trusted)
    return Report(
        {"address": address}, f"Try it:\n\n    looprig status --connect {_short(address)}"
    )


def list_(arguments: Namespace) -> Report:
    """show your key, the rigs that you trust, and whom this rig allows"""
    mine = Keyring.of_user()
    rows = [("you", "", each.public) for each in [mine.read(Identity)] if each]
    rows += [("trusted", *each) for each in (mine.read(Trusted) or Trusted()).daemons.items()]
    if arguments.rig.exists() or arguments.rig != DEFAULT_RIG:
        rig = load_rig(arguments.rig)
        keyring = Keyring(RigPaths(rig.name).keys)
        rows += [("rig", rig.name, each.public) for each in [keyring.read(Identity)] if each]
        rows += [
            ("view-only" if grant.view_only else "allowed", name, grant.key)
            for name, grant in (keyring.read(Allowed) or Allowed()).clients.items()
        ]
    lines = [f"{role:<9}  {key}  {name}".rstrip() for role, name, key in rows]
    return Report(
        {"keys": [{"role": role, "name": name, "key": key} for role, name, key in rows]},
        "\n".join(lines) or "There are no keys yet. Start with `looprig keys new`.",
    )


def revoke(arguments: Namespace) -> Report:
    """shut a key out, at once"""
    keyring, name = _keyring_of(load_rig(arguments.rig)), arguments.name
    allowed = keyring.read(Allowed) or Allowed()
    if not allowed.clients.pop(name, None):
        mend = suggest(name, list(allowed.clients)) if allowed.clients else "the rig allows none."
        raise InputError(f"No key is named {name!r}: {mend}")
    keyring.write(allowed)
    return Report({"name": name}, f"{name} can no longer reach the rig.")


def _keyring_of(rig: Rig) -> Keyring:
    paths = RigPaths(rig.name)
    if paths.of_system_service and not paths.state.exists():
        raise LooprigError(
            f"The service has never run. First `sudo systemctl start {unit_name(rig.name)}`."
        )
    return Keyring(paths.keys)


def _address_of(rig: Rig) -> str:
    """As another machine would write it."""
    host = rig.remote.address if rig.remote else "0.0.0.0"
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return _short(str(Address(host, rig.remote.port if rig.remote else DEFAULT_PORT)))


def _short(address: str) -> str:
    return address.removesuffix(f":{DEFAULT_PORT}")
