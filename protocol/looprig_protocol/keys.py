"""CURVE keys on disk. They are written in hexadecimal, as ZeroMQ's Z85 is not safe in a shell."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import zmq
from zmq.utils import z85

from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.files import write_atomically

Key = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class KeyFile(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1] = 1


class Identity(KeyFile):
    secret: Key

    @property
    def public(self) -> str:
        return bytes(z85.decode(zmq.curve_public(as_z85(self.secret)))).hex()


class Grant(msgspec.Struct, forbid_unknown_fields=True):
    key: Key
    view_only: bool


class Allowed(KeyFile):
    """Whom a daemon lets in, by name."""

    clients: dict[str, Grant] = {}


class Trusted(KeyFile):
    """The key that a client expects of the daemon at each address."""

    daemons: dict[str, Key] = {}


Content = TypeVar("Content", bound=KeyFile)


class Keyring:
    """A folder that only its owner can open, with a file for each kind of content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of_user(cls) -> "Keyring":
        home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return cls(Path(home) / "looprig" / "keys")

    def path(self, kind: type[KeyFile]) -> Path:
        return self.folder / f"{kind.__name__.lower()}.json"

    def read(self, kind: type[Content]) -> Content | None:
        try:
            return msgspec.json.decode(self.path(kind).read_bytes(), type=kind)
        except FileNotFoundError:
            return None
        except PermissionError:
            raise LooprigError(
                f"No permission to read {self.folder}. For a system service, use sudo."
            ) from None
        except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise LooprigError(
                f"{self.path(kind)} is damaged, or from a newer release ({error}). Restore it, "
                "or remove it and use `looprig keys` again."
            ) from None

    def write(self, content: KeyFile) -> None:
        path = self.path(type(content))
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.folder.chmod(0o700)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
        path.chmod(0o600)
        # Under sudo, the service's account must still be able to read its keys.
        owner = self.folder.parent.stat()
        for each in (self.folder, path):
            if each.stat().st_uid != owner.st_uid:
                os.chown(each, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def identity(self) -> Identity:
        """Made on first use, and never replaced."""
        if (identity := self.read(Identity)) is None:
            self.write(identity := Identity(secret=z85.decode(zmq.curve_keypair()[1]).hex()))
        return identity


def as_z85(key: str) -> bytes:
    return bytes(z85.encode(bytes.fromhex(key)))


def parse_key(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", key := text.strip().lower()):
        raise InputError(
            f"That is not a key: it has {len(key)} characters, and a key is 64 of 0-9 and a-f. "
            "Copy the whole of it from `looprig keys`."
        )
    return key
