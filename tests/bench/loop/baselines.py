"""The programs that the daemon is timed against. Run as: baselines.py NAME PORT [CONTROLLER]."""

import os
import sys
import time
import tty
from binascii import crc_hqx

import looprig_models.runtime  # noqa: F401  (it turns onnxruntime's telemetry off)
from looprig_daemon import realtime


def echo(port):
    """The physical limit: a Python process that does nothing with the bytes."""
    descriptor = os.open(port, os.O_RDWR | os.O_NOCTTY)
    tty.setraw(descriptor)
    while True:
        os.write(descriptor, os.read(descriptor, 4096))


def script(port, controller):
    """What people write today, for the same frames and the same graph."""
    import msgpack
    import numpy as np
    import onnxruntime
    import serial
    from cobs import cobs

    session = onnxruntime.InferenceSession(controller)
    inputs = {each.name: np.zeros(each.shape) for each in session.get_inputs()}
    inputs["reset"] = np.array(False)
    names = [each.name for each in session.get_outputs()]
    with serial.Serial(port, 1_000_000) as line:
        while True:
            frame = cobs.decode(line.read_until(b"\0")[:-1])
            _, token, tick, *_, sensors, applied = msgpack.unpackb(frame[:-2])
            inputs["y"] = np.array(sensors) / 65536 * 5 - 2.5
            if "applied" in inputs:
                inputs["applied"] = np.array(applied) / 65520 - 0.5
            outputs = dict(zip(names, session.run(None, inputs), strict=True))
            inputs |= {name[5:]: each for name, each in outputs.items() if name != "u"}
            duties = ((np.clip(outputs["u"], -0.5, 0.5) + 0.5) * 65520).astype(int).tolist()
            payload = msgpack.packb([14, token, tick, duties])
            line.write(cobs.encode(payload + crc_hqx(payload, 0xFFFF).to_bytes(2)) + b"\0")


def firmata(port):
    """pyFirmata2's callback, with a proportional controller and no graph."""
    import pyfirmata2

    pyfirmata2.pyfirmata2.BOARD_SETUP_WAIT_TIME = 0
    board = pyfirmata2.Arduino(port)
    output = board.get_pin("d:9:p")
    board.analog[0].register_callback(lambda value: output.write(1 - value))
    board.analog[0].enable_reporting()
    board.samplingOn(1)
    time.sleep(3600)


if __name__ == "__main__":
    # The same priority as our loop has, and its threads inherit it.
    if realtime.raise_priority(realtime.LOOP_PRIORITY):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(realtime.LOOP_PRIORITY))
    globals()[sys.argv[1]](*sys.argv[2:])
