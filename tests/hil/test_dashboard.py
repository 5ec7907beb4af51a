"""The dashboard, over HTTP and in Chromium."""

import contextlib
import http.client
import json
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from looprig import Client, LooprigError
from looprig.client.playback import Playback
from looprig.dashboard.controls import Controls
from looprig.dashboard.server import Server
from looprig.watching.monitor import Monitor
from tests.background import running
from tests.browser import chromium
from tests.observing import eventually
from tests.rigs import write_preset

MARKUP = "<img src><b>y</b>&amp;"
TALLEST_COLUMN = """
const canvas = document.querySelector("figure.actuator canvas");
const { width, height } = canvas;
const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
const counts = new Array(width).fill(0);
for (let i = 0; i < width * height; i++) {
  const [red, green, , alpha] = pixels.subarray(4 * i, 4 * i + 4);
  if (alpha > 100 && red > green + 30) counts[i % width]++;
}
return Math.max(...counts) / height;
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


class Page:
    def __init__(self, browser, link):
        browser.get(link)
        self.find = lambda selector: browser.find_element("css selector", selector)

    def shows(self, selector, text):
        eventually(lambda: text in self.find(selector).text)

    def type(self, text):
        self.find("#setpoints input").clear()
        self.find("#setpoints input").send_keys(text, Keys.ENTER)


def test_only_its_own_page_with_the_token_is_served(start, cli):
    client = start("rc").client
    with running("dashboard") as dashboard:
        link = urlsplit(dashboard["url"])
        token = {"Authorization": f"Bearer {link.fragment}"}

        def ask(path, headers, body=None):
            with contextlib.closing(http.client.HTTPConnection(link.netloc)) as connection:
                connection.request("POST" if body else "GET", path, body, headers)
                response = connection.getresponse()
                return SimpleNamespace(**vars(response), content=response.read())

        arm = json.dumps({"command": "arm"})
        for headers in (
            {},
            {"Authorization": "Bearer é"},
            token | {"Origin": "http://example.org"},
            token | {"Origin": "http://127.0.0.1:1"},
            token | {"Origin": "null"},
            token | {"Host": f"example.org:{link.port}"},
        ):
            assert ask("/api/order", headers, arm).status == 403
            assert ask("/api/state", headers).status == 403
        for body in ("{", b'{"command": "\xff"}', '{"command": "close"}', " " * 20_000):
            assert ask("/api/order", token, body).status == 400
        assert ask("/api/traces?seconds=nan&columns=9", token).status == 400
        assert ask("/api/order", token).status == ask("/../server.py", token).status == 404
        assert client.status()["mode"] == "safe"

        page = ask("/", {})
        assert link.hostname == "127.0.0.1" and link.fragment.encode() not in page.content
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        tunnelled = token | {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        assert ask("/api/order", tunnelled, arm).status == 200
        assert client.status()["mode"] == "fallback"
        assert "--port" in cli("dashboard", "--port", link.port, status=1).stderr


def test_a_session_in_the_browser(start, browser, tmp_path):
    edit = {"sensor.0.name": MARKUP, "actuator.0.fallback.sensor": MARKUP}
    stack = start("rc", edit=edit | {"sensor.0.unit": "<i>V", "sensor.1.limits": [-0.5, 0.5]})
    client = stack.client
    with running("dashboard") as dashboard:
        browser.get_log("browser")
        page = Page(browser, dashboard["url"])
        page.shows("#mode", "SAFE")
        assert page.find("figcaption b").text == MARKUP
        assert page.find("#setpoints label").text == f"{MARKUP} (<i>V)"
        page.find("#arm").click()
        page.shows("#mode", "FALLBACK")
        page.type("0.25")
        eventually(lambda: client.wait(1) or "<i>V\ntarget 0.25" in page.find("figcaption").text)
        page.shows("#turnaround", "µs")
        assert not browser.get_log("browser")
        page.type("0,5")
        page.shows("#refusal", "write it like 1.5")
        page.type("9")
        page.shows("#refusal", "outside its limits")
        ActionChains(browser).send_keys(Keys.ESCAPE).perform()
        page.shows("#mode", "SAFE")

        with pytest.raises(LooprigError):
            client.drive({"a2": 0.5}, 10)
        page.shows("#mode", "FAULT")
        assert page.find("#problems").text == client.status()["fault"]
        page.find("#clear").click()
        page.shows("#mode", "SAFE")

        stack.daemon.terminate()
        stack.daemon.wait()
        page.shows("#mode", "UNKNOWN")
        page.find("#stop").click()
        page.shows("#refusal", "NOT CONFIRMED")
        write_preset("rc", tmp_path / "rig.toml")
        stack.start_daemon()
        page.shows("#mode", "SAFE")
        assert page.find("figcaption b").text == "y1"
        page.find("#arm").click()
        page.shows("#mode", "FALLBACK")
        page.find("#stop").click()
        page.shows("#mode", "SAFE")
    page.shows("#problems", "does not answer")


def test_a_peak_of_one_tick_shows_and_stop_overtakes_a_stuck_order(start, browser):
    client = start("wheel").client
    stuck, release = [], threading.Event()
    steerer = SimpleNamespace(set=lambda values: stuck.append(values) or release.wait())
    with (
        Client() as watcher,
        Client() as stopper,
        Monitor(watcher) as monitor,
        Server(0, monitor, Controls(steerer, stopper)) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            page = Page(browser, server.link)
            page.shows("#mode", "SAFE")
            client.wait(1)
            assert 0 < eventually(lambda: browser.execute_script(TALLEST_COLUMN)) < 0.05
            client.arm()
            commands = np.where(np.arange(600) == 333, 2000.0, 0.0)[:, None]
            Playback(client, "open_loop", [commands]).result()
            eventually(lambda: browser.execute_script(TALLEST_COLUMN) > 0.6)

            page.type("1" + 10 * Keys.ENTER)
            eventually(lambda: stuck)
            assert client.status()["mode"] == "fallback"
            page.find("#stop").click()
            page.shows("#mode", "SAFE")
            browser.refresh()
            page.shows("#mode", "SAFE")
            page.find("#arm").click()
            page.shows("#refusal", "has not answered")
            assert len(stuck) == 1
        finally:
            release.set()
            server.shutdown()
