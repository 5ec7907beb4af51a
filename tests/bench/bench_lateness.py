"""Late commands in ten minutes at 1 kHz, beside a bare echo's and the machine's own stalls."""

import contextlib
import os
import re
import shutil
import subprocess
import time

import msgpack
from cobs import cobs

from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.framing import encode
from tests.bench.loop.subjects import FAST_RC, Baseline, Daemon, aivi_sized, board_priority, missed
from tests.bench.scoring import figure, heading

SECONDS = int(os.environ.get("LATENESS_SECONDS", "600"))
DELAY = FAST_RC["delay_ticks"]
SAMPLE_TAG, COMMAND_TAG = (each.__struct_config__.tag for each in (wire.Sample, wire.Command))


def ticks_in(data, tag):
    messages = [msgpack.unpackb(cobs.decode(frame)[:-2]) for frame in data.split(b"\0") if frame]
    return [message[2] for message in messages if message[0] == tag]


def run():
    heading(f"Late commands in {SECONDS} s at 1 kHz, with a delay of {DELAY} ticks")
    cyclictest = shutil.which("cyclictest")
    timer = [cyclictest, "-q", "-p", "60", "-i", "1000", "-D", str(SECONDS), "--default-system"]
    with (
        contextlib.closing(Baseline("echo")) as echo,
        contextlib.closing(Daemon("ours", "rc", FAST_RC, aivi_sized)) as ours,
    ):
        before = ours.serving(lambda: time.sleep(0.5) or ours.stack.client.status())
        reference = cyclictest and subprocess.Popen(timer, stdout=subprocess.PIPE, text=True)
        late = free_run({echo: SAMPLE_TAG, ours: COMMAND_TAG}, 1000 * SECONDS)
        after = ours.serving(lambda: time.sleep(0.5) or ours.stack.client.status())
    figure("bare echo", late[echo])
    figure("looprig", late[ours], must=2 * late[echo], goal=late[echo])
    figure("of those, not counted by `status`", max(late[ours] - missed(before, after), 0), must=0)
    if reference and (found := re.search(r"Avg: *(\d+) Max: *(\d+)", reference.communicate()[0])):
        figure("cyclictest beside them, mean us", int(found[1]))
        figure("cyclictest, worst us", int(found[2]))


def free_run(subjects, ticks):
    """The clock waits for no one, as a board's does not. The subjects take turns in each tick."""
    on_time, newest = dict.fromkeys(subjects, 0), dict.fromkeys(subjects, 0)
    first = {}
    start = time.monotonic()
    with board_priority():
        for turn in range(len(subjects) * (ticks + DELAY)):
            subject, tag = list(subjects.items())[turn % len(subjects)]
            time.sleep(max(0, start + turn / len(subjects) / 1000 - time.monotonic()))
            answers = subject.terminal.read(0)
            subject.take(answers)
            on_time[subject] += sum(
                newest[subject] - tick < DELAY and 0 <= tick - first.get(subject, 2**32) < ticks
                for tick in ticks_in(answers, tag)
            )
            sample = subject.sample()
            if tag == SAMPLE_TAG:
                sample = encode(
                    wire.Sample(9999, turn // len(subjects), 2, 0, 0, 0, [1] * 2, [1] * 2)
                )
            newest[subject] = ticks_in(sample, SAMPLE_TAG)[0]
            first.setdefault(subject, newest[subject])
            subject.terminal.write(sample)
    return {subject: ticks - count for subject, count in on_time.items()}
