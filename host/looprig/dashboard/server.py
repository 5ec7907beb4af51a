"""Serves the page, and the rig to whoever has the link's token.

The token is the link's fragment, which a browser sends nowhere by itself: unlike a cookie, it
reaches no other port of this computer, and no other page can make a request that carries it.
"""

import contextlib
import os
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Annotated, Any
from urllib.parse import parse_qsl

import msgspec
import numpy as np

from looprig.dashboard.controls import Controls, Order
from looprig.watching.monitor import Monitor
from looprig.watching.ports import LOOPBACK, port_refused
from looprig.watching.summary import summarise
from looprig_protocol.errors import InputError, LooprigError

PAGE = Path(__file__).parent / "page"
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_ORDER_BYTES = 16384


class Window(msgspec.Struct):
    seconds: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    columns: Annotated[int, msgspec.Meta(ge=1, le=8192)]


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Server(ThreadingTCPServer):
    """Not an HTTPServer, which looks its own name up and can stall on that offline."""

    allow_reuse_address = os.name == "posix"  # On Windows it would let others share the port.
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int, monitor: Monitor, controls: Controls) -> None:
        try:
            super().__init__((LOOPBACK, port), Handler)
        except OSError as error:
            raise port_refused(port, error.strerror) from None
        self.monitor, self.controls = monitor, controls
        self.token = secrets.token_urlsafe(24)
        self.link = f"http://{LOOPBACK}:{self.server_address[1]}/#{self.token}"
        self.files = {
            f"/{file.name}".removesuffix("index.html"): (
                MEDIA_TYPES[file.suffix],
                file.read_bytes(),
            )
            for file in PAGE.iterdir()
            if file.suffix in MEDIA_TYPES
        }


class Handler(BaseHTTPRequestHandler):
    """Only an order waits for the daemon, so the browser always has a connection left for stop."""

    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 30

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        try:
            self._send(HTTPStatus.OK, *self._answer())
        except Refusal as refusal:
            self._fail(refusal.status, refusal)
        except (InputError, msgspec.DecodeError, UnicodeDecodeError) as error:
            self._fail(HTTPStatus.BAD_REQUEST, error)
        except LooprigError as error:
            self._fail(HTTPStatus.CONFLICT, error)

    do_POST = do_GET  # noqa: N815

    def _answer(self) -> tuple[str, bytes]:
        path, _, query = self.path.partition("?")
        self._check_source()
        if self.command == "GET" and path in self.server.files:
            return self.server.files[path]
        self._check_token()
        match self.command, path:
            case "GET", "/api/state":
                return _json(self._state())
            case "GET", "/api/traces":
                window = msgspec.convert(dict(parse_qsl(query)), Window, strict=False)
                return "application/octet-stream", self._traces(window)
            case "POST", "/api/order":
                self.server.controls.obey(msgspec.json.decode(self._body(), type=Order))
                return _json({})
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _check_source(self) -> None:
        """Another host name is a site that points its name here. A tunnel may change the port."""
        host = self.headers.get("Host", "")
        name, _, port = host.partition(":")
        is_ours = name in (LOOPBACK, "localhost") and (port.isdecimal() or not port)
        if not is_ours or self.headers.get("Origin") not in (None, f"http://{host}"):
            raise Refusal(HTTPStatus.FORBIDDEN, "Only the dashboard's own page may ask.")

    def _check_token(self) -> None:
        given = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "This link is old or cut short. Open the one that `looprig dashboard` printed.",
            )

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or float(length) > MAX_ORDER_BYTES:
            raise InputError("An order needs a Content-Length of at most 16 kB.")
        return self.rfile.read(int(length))

    def _state(self) -> dict[str, Any]:
        view = self.server.monitor.view
        history = view.history
        return summarise(view)._asdict() | {
            "layout": {
                "charts": [chart._asdict() for chart in history.charts],
                "windows_s": history.windows_s,
                "usual_window_s": history.usual_window_s,
            },
        }

    def _traces(self, window: Window) -> bytes:
        """As float64: the counts of traces and columns, a column's seconds, all lows, all highs."""
        low, high, column_s = self.server.monitor.view.history.envelope(
            window.seconds, window.columns
        )
        return np.concatenate([[*low.shape, column_s], low, high], axis=None).tobytes()

    def _fail(self, status: HTTPStatus, error: Exception) -> None:
        self.close_connection = True  # A body that was not read must not pass for a request.
        self._send(status, *_json({"error": str(error)}))

    def _send(self, status: HTTPStatus, media_type: str, content: bytes) -> None:
        self.send_response(status)
        headers = HEADERS | {"Content-Type": media_type, "Content-Length": str(len(content))}
        if self.close_connection:
            headers["Connection"] = "close"
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _json(value: object) -> tuple[str, bytes]:
    return "application/json", msgspec.json.encode(value)
