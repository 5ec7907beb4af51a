"""Runs a dashboard, and asks it for what its page does. Run as: viewer.py RIG_FILE."""

import contextlib
import http.client
import itertools
import signal
import sys
import time
from urllib.parse import urlsplit

from tests.background import running

FRAME_S = 1 / 15


@contextlib.contextmanager
def page_of(url):
    """Yields a function that asks the dashboard's server."""
    link = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(link.netloc)) as connection:

        def ask(path, body=None):
            headers = {"Authorization": f"Bearer {link.fragment}"}
            connection.request("POST" if body else "GET", f"/api/{path}", body, headers)
            response = connection.getresponse()
            assert response.read() and response.status == 200

        yield ask


def draw(ask, frames):
    for frame in frames:
        ask("traces?seconds=10&columns=1500")
        if frame % 4 == 0:
            ask("state")
        time.sleep(FRAME_S)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with running("dashboard", "--rig", sys.argv[1]) as dashboard, page_of(dashboard["url"]) as ask:
        draw(ask, itertools.count())
