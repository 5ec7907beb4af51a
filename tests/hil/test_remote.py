"""A daemon over TCP, on loopback. The laptop is a folder with its own keys and no rig file."""

import contextlib

import msgpack
import numpy as np
import pytest
import zmq

from looprig import Client, InputError, LooprigError
from looprig.cli.main import run
from looprig.simulator.stack import Stack
from looprig_daemon.supervisor.gate import VIEWING
from looprig_models.pid import build_pid
from looprig_protocol import requests
from looprig_protocol.keys import Allowed, Identity, Keyring, as_z85
from looprig_protocol.paths import RigPaths
from tests.network import free_ports
from tests.rigs import write_preset


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("server"), free_ports()
    edit = {"remote.address": "127.0.0.1", "remote.port": port}
    with contextlib.ExitStack() as stacks:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_RUNTIME_DIR", str(folder))
            patch.setenv("XDG_STATE_HOME", str(folder))
            stack = stacks.enter_context(Stack(write_preset("rc", folder / "rig.toml", edit)))
            stack.keyring = Keyring(RigPaths("rc").keys)
        stack.port, stack.address = port, f"127.0.0.1:{port}"
        yield stack


@pytest.fixture
def laptop(server, tmp_path, monkeypatch):
    """Has a key and trusts the rig's. `laptop("allow", ...)` runs `looprig keys` at the rig."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    server.keyring.write(Allowed())
    server.client.stop()
    assert run(["keys", "trust", server.address, server.keyring.identity().public]) == 0

    def at_the_rig(action, *options):
        key = [Keyring.of_user().identity().public] if action == "allow" else []
        with monkeypatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(server.rig_path.parent))
            assert run(["keys", action, "ada", *key, *options, "--rig", str(server.rig_path)]) == 0

    return at_the_rig


def test_a_laptop_uploads_runs_and_downloads(server, laptop, cli):
    laptop("allow")
    assert cli("arm", "--connect", server.address, "--json")["mode"] == "fallback"
    with Client(connect=server.address) as client:
        client.load(build_pid(client.rig))
        telemetry = client.subscribe(timeout_s=30)
        assert client.run(np.full((600, 2), 0.5)).tracked[-1] == pytest.approx(0.5, abs=0.05)
        assert next(telemetry)
        name = client.request("recordings")["recordings"][0]["name"]
        assert client.request("download", name=name)["content"].startswith(b"\x89MCAP")


def test_an_unlisted_key_gets_neither_commands_nor_telemetry(server, laptop):
    with Client(connect=server.address) as client:
        for attempt in (client.status, client.subscribe):
            with pytest.raises(LooprigError, match="does not allow your key"):
                attempt()
        laptop("allow")
        assert client.status()["mode"] == "safe"
    assert f"Refused the key {Keyring.of_user().identity().public}" in server.log


def test_a_client_without_encryption_gets_nothing(server, laptop):
    with zmq.Context() as context, context.socket(zmq.REQ) as ask, context.socket(zmq.SUB) as see:
        ask.linger = see.linger = 0
        see.subscribe("")
        see.connect(f"tcp://127.0.0.1:{server.port + 1}")
        ask.connect(f"tcp://{server.address}")
        ask.send(msgpack.packb({"command": "arm"}))
        assert not ask.poll(300)
        server.client.wait(1)
        assert not see.poll(100)
    assert server.client.status()["mode"] == "safe"


def test_a_view_only_key_looks_but_cannot_command(server, laptop):
    laptop("allow", "--view-only")
    server.client.arm()
    fields = {
        "values": {"y1": 1.0},
        "ticks": 1,
        "content": b"",
        "action": "reset",
        "stream": 1,
        "seconds": 1.0,
    }
    with Client(connect=server.address) as client:
        for kind in set(requests.REQUESTS) - set(VIEWING):
            given = {name: fields[name] for name in kind.__struct_fields__ if name in fields}
            with pytest.raises(LooprigError, match="view-only"):
                client.request(kind.__struct_config__.tag, **given)
        assert client.status()["mode"] in ("fallback", "control")
        assert client.rig.name == "rc"
        with client.connection.subscribe("samples") as telemetry:
            while not telemetry.poll(20):
                server.client.wait(0.1)


@pytest.mark.parametrize("how", ["revoked", "damaged"])
def test_a_key_that_leaves_the_list_loses_its_open_connections(server, laptop, how):
    laptop("allow")
    with Client(connect=server.address) as client, client.connection.subscribe("") as telemetry:
        client.status()
        while not telemetry.poll(20):
            server.client.wait(0.1)
        if how == "revoked":
            laptop("revoke")
        else:
            server.keyring.path(Allowed).write_text("{")
        with pytest.raises(LooprigError, match="revoked"):
            client.arm()
        while telemetry.poll(300):
            telemetry.recv_multipart()
        server.client.wait(1)
        assert not telemetry.poll(300)
        server.keyring.write(Allowed())
        laptop("allow")
        client.status()
        client.subscribe().close()


def test_a_daemon_with_another_key_is_not_believed(server, laptop):
    laptop("allow")
    other = Identity(secret="12" * 32).public
    assert run(["keys", "trust", server.address, other]) == 2
    assert run(["keys", "trust", server.address, other, "--force"]) == 0
    with Client(connect=server.address) as client, pytest.raises(LooprigError, match="you trust"):
        client.status()


def test_the_key_files_suit_a_plain_zeromq_client(server, laptop):
    laptop("allow")
    identity = Keyring.of_user().identity()
    with zmq.Context() as context, context.socket(zmq.REQ) as ask:
        ask.curve_secretkey, ask.curve_publickey = as_z85(identity.secret), as_z85(identity.public)
        ask.curve_serverkey = as_z85(server.keyring.identity().public)
        ask.connect(f"tcp://{server.address}")
        ask.send(msgpack.packb({"command": "status"}))
        assert msgpack.unpackb(ask.recv())["name"] == "rc"


def test_each_missing_step_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    address = f"127.0.0.1:{free_ports()}"
    with pytest.raises(InputError, match="looprig keys new"):
        Client(connect=address)
    run(["keys", "new"])
    with pytest.raises(InputError, match="looprig keys trust"):
        Client(connect=address)
    run(["keys", "trust", address, "ab" * 32])
    with Client(connect=address) as client, pytest.raises(LooprigError, match=r"\[remote\] table"):
        client.status()


def test_a_port_in_use_is_named(server, cli, tmp_path):
    edit = {"remote.address": "127.0.0.1", "remote.port": server.port}
    write_preset("rc", tmp_path / "rig.toml", edit)
    assert f"Cannot listen on {server.address}" in cli("daemon", status=1).stderr
