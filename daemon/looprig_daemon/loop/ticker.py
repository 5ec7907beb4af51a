"""Turns samples into consecutive ticks, and answers those that can still be on time."""

import math
from time import perf_counter_ns

from looprig_daemon.loop.link import Link
from looprig_daemon.loop.outbox import Outbox
from looprig_daemon.loop.pilot import Pilot
from looprig_daemon.loop.timing import TURNAROUND_BUCKETS, Timing
from looprig_protocol.recording import Flag
from looprig_protocol.rig import Rig
from looprig_protocol.serial import messages as wire
from looprig_protocol.serial.readings import Readings
from looprig_protocol.serial.scaling import duty_scale

ESTIMATED, UNSENT = int(Flag.ESTIMATED), int(Flag.UNSENT)
LONGEST_BACKLOG_TICKS = 256
TICK_WRAP = 2**32


class Ticker:
    """`pilot.tick` counts from the first sample of a connection, and never wraps."""

    def __init__(self, rig: Rig, link: Link, pilot: Pilot, outbox: Outbox) -> None:
        self._rig, self._link, self._pilot, self._outbox = rig, link, pilot, outbox
        self._scales = [duty_scale(actuator) for actuator in rig.actuators]
        self._sensors = len(rig.board_sensors)
        self._on_time_ticks = max(rig.delay_ticks, 1)
        # Past the hold time the board has taken over, and old samples are of no use.
        self._backlog_ticks = min(rig.ticks(rig.hold_s), LONGEST_BACKLOG_TICKS) + rig.delay_ticks
        self._stale_ticks = {
            index: rig.ticks(sensor.outside.stale_after_s)
            for index, sensor in enumerate(rig.sensors)
            if sensor.outside
        }
        self.silent = False
        """Answer nothing, so that the board falls back and then times out."""
        self.restart()

    def restart(self) -> None:
        self.readings = Readings(self._rig)
        self.timing = Timing(self._rig)
        self.last: wire.Sample | None = None
        self.y = self.readings.values.copy()
        self._fresh_until = dict.fromkeys(self._stale_ticks, -1)
        self._pilot.tick = -1

    def observe(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            index = self._rig.sensor_names.index(name)
            self.y[index] = self.readings.values[index] = value
            self._fresh_until[index] = self._pilot.tick + self._stale_ticks[index]

    def on_samples(self, samples: list[wire.Sample], newest: int, woke_ns: int) -> None:
        """`newest` is the last tick that has been read, which may come after these."""
        if (newest - samples[0].tick) % TICK_WRAP >= self._backlog_ticks:
            samples = self._skip(samples, newest)
        for sample in samples:
            last = self.last or sample
            elapsed = (sample.tick - last.tick) % TICK_WRAP if self.last else 1
            if not 0 < elapsed < TICK_WRAP // 2:
                self._outbox.counters["repeated_samples"] += 1
                continue
            if len(sample.sensors) != self._sensors or len(sample.applied) != len(self._scales):
                self._link.decoder.discarded += 1
                continue
            y = self.readings.update(sample.sensors, elapsed)
            scaled = zip(sample.applied, self._scales, strict=False)
            applied = [offset + gain * duty for duty, (offset, gain) in scaled]
            if elapsed > 1:
                self._bridge(last.mode, elapsed, y, applied)
            self._begin_tick()
            answer = self._pilot.decide(sample.tick, sample.mode, y, applied)
            # A burst's oldest answer goes even when late, so that the board measures how late.
            on_time = (newest - sample.tick) % TICK_WRAP < self._on_time_ticks
            if (on_time or sample is samples[0]) and self._may_answer(sample):
                self._link.answer(answer)
            self._count(sample, last, perf_counter_ns() - woke_ns)
            unsent = not on_time and type(answer) is wire.Command
            if unsent and sample is not samples[0]:
                self._outbox.counters["late_commands"] += 1
            self._pilot.conclude(sample.mode, y, applied, UNSENT if unsent else 0)
            self.last, self.y = sample, y.copy()

    def _may_answer(self, sample: wire.Sample) -> bool:
        """An answer feeds the board's timeout, which must run out if no one is in charge."""
        return not self.silent and (self._pilot.armed or sample.mode not in wire.ARMED)

    def _skip(self, samples: list[wire.Sample], newest: int) -> list[wire.Sample]:
        """Only the board can measure how late they are, so the oldest still gets an answer."""
        if self._may_answer(samples[0]):
            self._link.answer(wire.Follow(self._link.token, samples[0].tick, []))
        for sample in samples[:-1]:
            self.timing.ages[sample.age] += 1
        return samples[-1:] if samples[-1].tick == newest else []

    def _begin_tick(self) -> None:
        pilot = self._pilot
        pilot.tick += 1
        if self._fresh_until:
            stale = [index for index, until in self._fresh_until.items() if until < pilot.tick]
            pilot.waiting_for = self._rig.sensor_names[stale[0]] if stale else None

    def _bridge(self, mode: wire.Mode, elapsed: int, y: list[float], applied: list[float]) -> None:
        """A few lost samples are interpolated, which keeps the controller's filters in time."""
        pilot, missed = self._pilot, elapsed - 1
        self._outbox.counters.update(gaps=1, missed_ticks=missed)
        self._outbox.event("gap", pilot.tick + 1, ticks=missed)
        if missed >= self._backlog_ticks or math.isnan(sum(self.y)):
            pilot.tick += missed
            return pilot.interrupt()
        for step in range(1, elapsed):
            between = [a + (b - a) * step / elapsed for a, b in zip(self.y, y, strict=True)]
            self._begin_tick()
            pilot.decide(0, mode, between, applied)
            pilot.conclude(mode, between, applied, ESTIMATED | UNSENT)

    def _count(self, sample: wire.Sample, last: wire.Sample, turnaround_ns: int) -> None:
        timing = self.timing
        timing.ages[sample.age] += 1
        timing.turnarounds[min((turnaround_ns // 1000).bit_length(), TURNAROUND_BUCKETS - 1)] += 1
        if sample.late != last.late or sample.damaged != last.damaged:
            self._outbox.counters.update(
                late_commands=(sample.late - last.late) % 256,
                damaged_commands=(sample.damaged - last.damaged) % 256,
            )
