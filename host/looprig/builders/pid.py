"""One PID for each actuator, by default with the fallback's gains.

Give a gain once for all actuators, or once for each. An actuator with no fallback is paired
with the tracked sensor in the same place.

    looprig build pid -o pid.onnx
    looprig build pid --kp 0.1 0.3 --ki 0.2 -o pid.onnx
"""

from argparse import ArgumentParser, Namespace

import msgspec

from looprig.cli.options import number
from looprig_protocol.errors import InputError
from looprig_protocol.rig import Fallback, Rig

GAINS = ("kp", "ki", "kd")


def add_arguments(parser: ArgumentParser) -> None:
    for gain in GAINS:
        parser.add_argument(f"--{gain}", type=number, nargs="+", metavar="GAIN")


def build(rig: Rig, arguments: Namespace) -> bytes:
    from looprig_models.pid import build_pid

    given = {gain: values for gain in GAINS if (values := getattr(arguments, gain))}
    for gain, values in given.items():
        if len(values) not in (1, len(rig.actuators)):
            raise InputError(f"Give --{gain} one value, or {len(rig.actuators)}: one an actuator.")
    loops = [actuator.fallback for actuator in rig.actuators]
    for index, loop in enumerate(loops if given else []):
        paired = {"sensor": rig.tracked_names[min(index, len(rig.tracked) - 1)]}
        gains = {gain: values[index % len(values)] for gain, values in given.items()}
        try:
            loops[index] = Fallback(**(msgspec.structs.asdict(loop) if loop else paired) | gains)
        except ValueError as error:
            raise InputError(f"For {rig.actuator_names[index]!r}, {error}.") from None
    return build_pid(rig, loops)
