"""Tries a stranger's controller file in a process of its own, which may hang or crash freely.

Reads the file from standard input, and prints its description and step time, or the refusal.
"""

import signal
import sys
import time
from collections.abc import Iterator

import msgspec
import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from looprig_models.runtime.controller import Controller, ControllerFault
from looprig_protocol.errors import InputError

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
CPU_LIMIT_S = 15
STEPPING_LIMIT_S = 2.0
TIMED_STEPS = 50
TIMING_BUDGET_S = 0.2


def check_self_contained(content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise InputError("This is not an ONNX file. Name the .onnx that looprig wrote.") from None
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise InputError("The model keeps weights in external data. Save it as one file.")
        if isinstance(part, onnx.NodeProto) and part.domain not in STANDARD_DOMAINS:
            raise InputError(
                f"The model uses the custom operator {part.domain}.{part.op_type}. Export it "
                "with standard ONNX operators only."
            )
    return model


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def time_step(controller: Controller) -> float:
    """The CPU time of its slower steps, which a busy machine does not inflate."""
    y = np.zeros(len(controller.description.sensors))
    times: list[float] = []
    signal.setitimer(signal.ITIMER_VIRTUAL, STEPPING_LIMIT_S)
    controller.warm_up()
    while len(times) < TIMED_STEPS and sum(times) < TIMING_BUDGET_S:
        start = time.thread_time()
        try:
            controller.step(y, controller.window)
        except ControllerFault:
            pass  # Zeros may lie outside its domain; the loop guards the real values.
        times.append(time.thread_time() - start)
    return float(np.percentile(times, 90))


def main() -> None:
    import resource  # POSIX only, and `looprig import` uses this module too.

    # The kernel ends a graph that never returns, even if the daemon has gone by then.
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_S, CPU_LIMIT_S))
    content = sys.stdin.buffer.read()
    try:
        check_self_contained(content)
        controller = Controller(content)
        verdict = {"description": controller.description, "step_s": time_step(controller)}
        verdict["learns"] = bool(controller.learned)
    except InputError as error:
        verdict = {"refusal": str(error)}
    sys.stdout.buffer.write(msgspec.json.encode(verdict))


if __name__ == "__main__":
    main()
