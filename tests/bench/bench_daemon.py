"""What the daemon costs, how fast it can go, and how many fit on one machine."""

import contextlib
import time
from pathlib import Path

import numpy as np

from looprig import LooprigError
from looprig.simulator.stack import Stack
from looprig_models.pid import build_pid
from tests.bench.loop.subjects import FAST_RC, aivi_sized, missed, with_table
from tests.bench.scoring import figure, heading
from tests.rigs import write_preset
from tests.soak import resident_mb, soak

RATES_HZ = (2000, 4000, 6000, 10_000)
# A machine can stall for 30 ms, and one such stall must not decide a share of 0.1 %.
RATE_S = 40
LOADS = 20


@contextlib.contextmanager
def controlled(name, preset, edit, make_controller, lock_step=False):
    edit = edit | {"name": name, "board.port": f"{name}.tty"}
    with Stack(write_preset(preset, Path(f"{name}.toml"), edit), lock_step=lock_step) as stack:
        stack.client.load(make_controller(stack.client.rig))
        stack.client.arm()
        stack.client.wait(1)
        yield stack.client


def cpu_s(pids):
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def missed_share(before, after):
    return 100 * missed(before, after) / (after["tick"] - before["tick"])


def cost():
    for rate_hz, must, goal in ((1000, 20, 10), (10, 1, 0.3)):
        edit = FAST_RC if rate_hz == 1000 else {}
        with controlled(f"cost{rate_hz}", "rc", edit, aivi_sized) as client:
            pids = client.status()["processes"].values()
            start, used = time.monotonic(), cpu_s(pids)
            time.sleep(15)
            share = 100 * (cpu_s(pids) - used) / (time.monotonic() - start)
            assert client.status()["mode"] == "control"
            figure(f"CPU of all its processes at {rate_hz} Hz, % of a core", share, must, goal)
            figure(f"resident memory at {rate_hz} Hz, MB", sum(map(resident_mb, pids)), 250, 150)


def loading():
    with controlled("loading", "rc", FAST_RC, aivi_sized) as client:
        for megabytes in (1, 10):
            content, before = with_table(client.rig, megabytes), client.status()
            for _ in range(LOADS):
                client.load(content)
            late = missed(before, client.status()) / LOADS
            figure(f"late commands at 1 kHz, for each load of a {megabytes} MB controller", late)


def memory():
    megabytes = [megabytes for _, megabytes, _ in soak(1_000_000)]
    figure("resident memory over a million ticks, MB at most", max(megabytes), 250, 150)
    figure("its growth over the last 800,000, MB", megabytes[-1] - megabytes[3])


def highest_rate(delay_ms):
    best = 0
    for rate_hz in RATES_HZ:
        edit = FAST_RC | {"rate_hz": rate_hz, "delay_ticks": round(rate_hz * delay_ms / 1000)}
        try:
            with controlled(f"rate{rate_hz}", "rc", edit, aivi_sized) as client:
                start, before = time.monotonic(), client.status()
                time.sleep(RATE_S)
                after = client.status()
                pace = (after["tick"] - before["tick"]) / (time.monotonic() - start) / rate_hz
        except LooprigError as error:
            print(f"| refused at {rate_hz} Hz: {error} | | | | |")
            break
        late = missed_share(before, after)
        figure(f"late at {rate_hz} Hz, delay {edit['delay_ticks']} ticks, %", late)
        if late < 0.1 and pace > 0.98 and after["mode"] == "control":
            best = rate_hz
        elif pace <= 0.98:
            figure(f"the simulator's share of real time at {rate_hz} Hz", pace)
    what = f"highest rate with under 0.1 % late, at {delay_ms} ms of delay, Hz"
    figure(what, best, 4000, 10_000, higher_is_better=True)


def lock_step():
    for preset, edit, make_controller in (("rc", FAST_RC, aivi_sized), ("wheel", {}, build_pid)):
        with controlled(f"step{preset}", preset, edit, make_controller, lock_step=True) as client:
            start = time.monotonic()
            client.run(np.zeros((50_000, len(client.rig.tracked))))
            speed = 50 / (time.monotonic() - start)
        figure(f"lock-step at 1 kHz, {preset}, x real time", speed, 4, 10, higher_is_better=True)


def eight_rigs():
    with contextlib.ExitStack() as rigs:
        clients = [
            rigs.enter_context(controlled(f"lab{number}", "rc", {"rate_hz": 100}, build_pid))
            for number in range(8)
        ]
        before = [client.status() for client in clients]
        time.sleep(20)
        after = [client.status() for client in clients]
    in_control = sum(status["mode"] == "control" for status in after)
    figure("rigs in control side by side at 100 Hz", in_control, 8, higher_is_better=True)
    figure("the worst one's late commands, %", max(map(missed_share, before, after)))


def run():
    heading("The daemon")
    cost()
    loading()
    memory()
    highest_rate(delay_ms=1)
    highest_rate(delay_ms=2)
    lock_step()
    eight_rigs()
