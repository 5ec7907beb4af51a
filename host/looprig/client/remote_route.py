"""The way to a daemon on another machine: TCP, encrypted, with both ends proving their keys."""

from socket import create_connection, gaierror

import zmq

from looprig.client.routes import NoDaemon
from looprig_protocol.address import Address
from looprig_protocol.errors import InputError, LooprigError
from looprig_protocol.keys import Identity, Keyring, Trusted, as_z85

REACH_S = 3.0
# The kernel gives up on unsent data before we do, so it is not delivered when the link returns.
RETRANSMIT_MS = 4000


class RemoteRoute:
    def __init__(self, address: str) -> None:
        self._address = Address.parse(address)
        keyring = Keyring.of_user()
        identity = keyring.read(Identity)
        if identity is None:
            raise InputError("You have no key yet. Make one with `looprig keys new`.")
        known = (keyring.read(Trusted) or Trusted()).daemons
        if str(self._address) not in known:
            raise InputError(
                f"The key of {self._address} is not known here. Run the `looprig keys trust` line "
                "that `looprig keys allow` prints on that machine."
            )
        self._identity, self._daemon_key = identity, known[str(self._address)]

    def connect(self, socket: "zmq.Socket[bytes]") -> None:
        address = Address(self._reach(), self._address.port)
        socket.curve_serverkey = as_z85(self._daemon_key)
        socket.curve_secretkey = as_z85(self._identity.secret)
        socket.curve_publickey = as_z85(self._identity.public)
        socket.ipv6, socket.tcp_maxrt = address.is_ipv6, RETRANSMIT_MS
        socket.tcp_keepalive = socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 1
        socket.connect(f"tcp://{address.of_telemetry if socket.type == zmq.SUB else address}")

    def explain(self, event: int) -> LooprigError:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return LooprigError(
                f"{self._address} does not allow your key. On that machine, run `looprig keys "
                f"allow NAME {self._identity.public}`."
            )
        if event == zmq.EVENT_CLOSED:
            return NoDaemon(f"{self._address} refused the connection. Try again.")
        return LooprigError(
            f"What answers at {self._address} does not have the key that you trust for it. Check "
            "the address, and compare `looprig keys list` on both machines."
        )

    def _reach(self) -> str:
        """The host's IP address that answers. ZeroMQ would try only one, and not say why not."""
        try:
            with create_connection(self._address, REACH_S) as probe:
                return str(probe.getpeername()[0])
        except (gaierror, UnicodeError):
            raise NoDaemon(
                f"There is no machine {self._address.host!r}. Check the name, or give its address."
            ) from None
        except OSError as error:
            raise NoDaemon(
                f"No daemon answers at {self._address}: {error.strerror or error}. Check that it "
                "runs with a [remote] table in its rig file, and the firewall."
            ) from None
