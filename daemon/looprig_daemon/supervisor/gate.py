"""Opens the daemon's sockets to the network, for the keys on the rig's allow-list alone."""

import contextlib
import logging

import zmq

from looprig_protocol import requests
from looprig_protocol.address import Address
from looprig_protocol.errors import LooprigError
from looprig_protocol.keys import Allowed, Grant, Keyring, as_z85
from looprig_protocol.rig.remote import Remote

log = logging.getLogger(__name__)
# Not `stop`: it drops what an arm holds, and ends a night's experiment for good.
VIEWING = (requests.Status, requests.Describe, requests.Recordings, requests.Download)
# The kernel drops a link that is silent for four probes, a second apart. That is before a client
# gives up, so a request that the network held back is not delivered afterwards.
KEEPALIVE_PROBES = 3
MOST_LOGGED_STRANGERS = 100


class Gate:
    """Call `answer` when `questions` is readable, and `maintain` a few times a second."""

    def __init__(
        self,
        remote: Remote,
        keyring: Keyring,
        commands: "zmq.Socket[bytes]",
        telemetry: "zmq.Socket[bytes]",
    ) -> None:
        self._keyring, self._telemetry = keyring, telemetry
        self._address = address = Address(remote.address, remote.port)
        self._grants: dict[str, Grant] = {}
        self._stamp: object = None
        self._strangers: set[str] = set()
        # ZeroMQ lets any key in unless this is bound (RFC 27), so it comes first.
        self.questions: zmq.Socket[bytes] = commands.context.socket(zmq.REP)
        self.questions.bind("inproc://zeromq.zap.01")
        secret = as_z85(keyring.identity().secret)
        for socket, place in ((commands, address), (telemetry, address.of_telemetry)):
            # Options hold for later binds only, so the local socket stays as it is.
            socket.curve_server, socket.curve_secretkey = True, secret
            socket.zap_domain, socket.ipv6 = b"looprig", address.is_ipv6
            socket.tcp_keepalive = socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 1
            socket.tcp_keepalive_cnt = KEEPALIVE_PROBES
            try:
                socket.bind(f"tcp://{place}")
            except zmq.ZMQError as error:
                raise LooprigError(
                    f"Cannot listen on {place}: {zmq.strerror(error.errno or 0)}. Change "
                    "`remote.address` or `remote.port`; a rig takes that port and the next."
                ) from None
        self._telemetry_is_open = True
        self.maintain()
        log.info("Listening on %s, for %d allowed keys.", address, len(self._grants))

    def answer(self) -> None:
        version, number, _, origin, _, _, *credentials = self.questions.recv_multipart()
        key = b"".join(credentials).hex()
        self.maintain()
        known = key in self._grants
        if not (known or key in self._strangers) and len(self._strangers) < MOST_LOGGED_STRANGERS:
            log.warning("Refused the key %s from %s.", key, origin.decode())
            self._strangers.add(key)
        verdict = b"200" if known else b"400"
        self.questions.send_multipart([version, number, verdict, b"", key.encode(), b""])

    def may_command(self, key: str) -> bool:
        """Raises if the key may not even look."""
        self.maintain()
        if key not in self._grants:
            raise LooprigError("Your key has been revoked. Ask for `looprig keys allow` again.")
        return not self._grants[key].view_only

    def maintain(self) -> None:
        """Follows the allow-list, so that a change to it needs no restart."""
        endpoint = f"tcp://{self._address.of_telemetry}"
        before = self._grants
        self._read_grants()
        if not self._telemetry_is_open:
            with contextlib.suppress(zmq.ZMQError):  # The port takes a moment to come free.
                self._telemetry.bind(endpoint)
                self._telemetry_is_open = True
        if self._telemetry_is_open and before.keys() - self._grants.keys():
            # One subscriber cannot be dropped alone. Those still allowed reconnect by themselves.
            self._telemetry.unbind(self._telemetry.get_string(zmq.LAST_ENDPOINT))
            self._telemetry_is_open = False

    def _read_grants(self) -> None:
        stamp = None
        with contextlib.suppress(OSError):
            file = self._keyring.path(Allowed).stat()
            stamp = (file.st_ino, file.st_ctime_ns, file.st_size)
        if stamp != self._stamp:
            self._stamp, self._grants = stamp, {}
            try:
                allowed = self._keyring.read(Allowed) or Allowed()
            except LooprigError as error:
                return log.error("No key is let in. %s", error)
            self._grants = {grant.key: grant for grant in allowed.clients.values()}
