"""`looprig keys`, its files, and the addresses that it takes."""

import functools
import json
import stat

import pytest

from looprig import InputError
from looprig_protocol.address import Address
from looprig_protocol.keys import Allowed, Identity, Keyring, Trusted
from tests.rigs import write_preset

ADA, BOB = "a" * 64, "b" * 64


@pytest.fixture
def keys(tmp_path, looprig):
    write_preset("rc", tmp_path / "rig.toml")
    return functools.partial(looprig, "keys")


def test_a_key_is_made_once_and_its_secret_is_never_shown(keys):
    first = keys("new")
    assert keys("new") == first
    keyring = Keyring.of_user()
    assert stat.S_IMODE(keyring.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(keyring.path(Identity).stat().st_mode) == 0o600
    assert keyring.identity().secret not in str([first, keys("list")])


def test_the_list_follows_allow_and_revoke(keys):
    keys("allow", "ada", f" {ADA.upper()}\n")
    keys("allow", "bob", BOB, "--view-only")
    assert "another key" in keys("allow", "ada", "c" * 64, status=2)["error"]
    assert "allowed as 'bob'" in keys("allow", "eve", BOB, status=2)["error"]
    assert "63 characters" in keys("allow", "eve", BOB[1:], status=2)["error"]
    assert "did you mean 'ada'" in keys("revoke", "adda", status=2)["error"]
    keys("revoke", "ada")
    assert keys("list")["keys"][1:] == [{"role": "view-only", "name": "bob", "key": BOB}]


def test_files_of_format_1_are_read_and_a_damaged_one_is_kept(keys):
    keyring = Keyring.of_user()
    keyring.folder.mkdir(parents=True)
    # Alice's pair in section 6.1 of RFC 7748.
    secret = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
    public = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"
    for kind, content in {
        Identity: {"secret": secret},
        Trusted: {"daemons": {"pi:7450": ADA}},
        Allowed: {"clients": {"bob": {"key": BOB, "view_only": True}}},
    }.items():
        keyring.path(kind).write_text(json.dumps({"format": 1, **content}))
    assert [row["key"] for row in keys("list")["keys"]] == [public, ADA]
    assert keyring.read(Allowed).clients["bob"].view_only
    keyring.path(Identity).write_text('{"format": 2}')
    assert "newer release" in keys("new", status=1)["error"]
    assert keyring.path(Identity).read_text() == '{"format": 2}'


@pytest.mark.parametrize(
    ("text", "meant"),
    [("Pi.local", "pi.local:7450"), ("tcp://10.0.0.2:80", "10.0.0.2:80"), ("[::1]", "[::1]:7450")],
)
def test_addresses_as_people_write_them(text, meant):
    assert str(Address.parse(text)) == meant


@pytest.mark.parametrize("text", ["", "pi:", "pi:0", "pi:65535", "::1", "me@pi", "http://pi"])
def test_what_is_no_address(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        Address.parse(text)
