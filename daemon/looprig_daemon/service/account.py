"""Who a system service runs as. It is never root."""

import grp
import os
import pwd
import stat
from pathlib import Path

from looprig_protocol.errors import InputError
from looprig_protocol.paths import SERVICE_GROUP

SERIAL_GROUPS = ("dialout", "uucp")


def choose_account(asked: str | None) -> str:
    """By default whoever is installing, who can surely read the rig file and this program."""
    if asked is None:
        installer = os.environ.get("SUDO_USER") if os.geteuid() == 0 else _own_name()
        return SERVICE_GROUP if installer in (None, "root") else choose_account(installer)
    if asked != SERVICE_GROUP and (entry := _entry(asked)) is None:
        raise InputError(f"There is no account {asked!r}. Check --account.")
    if asked != SERVICE_GROUP and entry and entry.pw_uid == 0:
        raise InputError("The service never runs as root. Name another --account.")
    return asked


def serial_group(port: Path) -> str:
    """The port's own group if it is plugged in, or else the one that this system gives ports."""
    groups = {group.gr_gid: group.gr_name for group in grp.getgrall() if group.gr_gid}
    if (
        port.is_char_device()
        and port.stat().st_gid in groups
        and port.stat().st_mode & stat.S_IRGRP
    ):
        return groups[port.stat().st_gid]
    return next((name for name in SERIAL_GROUPS if name in groups.values()), SERIAL_GROUPS[0])


def first_closed(account: str, path: Path) -> Path | None:
    """The first folder on the way to `path`, or the file, that its mode closes to the account."""
    entry = _entry(account)
    groups = os.getgrouplist(account, entry.pw_gid) if entry else []
    for target in (path, path.resolve()):
        for step in (*reversed(target.parents), target):
            found = step.stat()
            shift = 6 if entry and found.st_uid == entry.pw_uid else 3 * (found.st_gid in groups)
            if not found.st_mode >> shift & (stat.S_IXOTH if step.is_dir() else stat.S_IROTH):
                return step
    return None


def _entry(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def _own_name() -> str | None:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return None
