"""Make a controller of an ONNX policy, or of a python-control system.

A policy needs the terms that it observes, in order, and the scale of its actions:

    looprig import ppo.onnx --observe 'y1, y2, error(y1), error(y2)' --actions physical -o c.onnx
    looprig import sac.onnx --observe 'cos(angle)' 'sin(angle)' --actions normalised -o c.onnx
    looprig import trained.onnx --gym -o c.onnx

A term is made of numbers, + - * /, the rig's channels, and these functions:

    target(y)  target(y, TICKS_AHEAD)  error(y)  command(u)  command(u, TICKS_AGO)
    rate(x)  integral(x)  previous(x, TICKS_AGO)  clip(x, LOW, HIGH)  sin cos tanh abs wrap

A system is a variable of a Python file, which is run. By default its inputs are the errors:

    looprig import design.py --variable K -o c.onnx
"""

import contextlib
import runpy
import sys
import traceback
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from looprig.cli.options import add_json, add_output, add_rig, named_text, number
from looprig.cli.report import Report
from looprig_protocol.errors import InputError, LooprigError, suggest
from looprig_protocol.files import check_output, write_atomically
from looprig_protocol.rig import Rig, load_rig

POLICY_OPTIONS = ("actions", "action_range", "action_output", "state", "gym")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an .onnx policy, or a .py file")
    parser.add_argument(
        "--observe", nargs="+", action="extend", metavar="TERM", help="its inputs, in order"
    )
    policy = parser.add_argument_group("for a policy")
    policy.add_argument(
        "--actions",
        choices=["normalised", "physical"],
        help="from -1 to 1, or in the actuators' units",
    )
    policy.add_argument(
        "--action-range",
        nargs="+",
        action="extend",
        type=_named_range,
        metavar="NAME=LOW:HIGH",
        help="the ends of its action space; default: the actuator's limits",
    )
    policy.add_argument("--action-output", metavar="NAME", help="the output that is the action")
    policy.add_argument(
        "--state",
        nargs="+",
        action="extend",
        type=named_text,
        metavar="INPUT=OUTPUT",
        help="recurrent state that the names and shapes leave unclear",
    )
    policy.add_argument(
        "--gym", action="store_true", help="the observation and actions of looprig.gym.RigEnv"
    )
    parser.add_argument_group("for a system").add_argument(
        "--variable", metavar="NAME", help="needed if the file defines several"
    )
    add_rig(parser)
    add_output(parser, "the controller to write")
    add_json(parser)


def run(arguments: Namespace) -> Report:
    from looprig_models.runtime import Controller

    file, output = arguments.file, arguments.output
    if not file.is_file():
        raise InputError(f"There is no file {file}. Name an .onnx policy or a .py file.")
    if output.exists() and output.samefile(file):
        raise InputError(f"The controller would replace {file} itself. Give -o another name.")
    check_output(output, force=arguments.force)
    wrap = _wrap_system if file.suffix.lower() == ".py" else _wrap_policy
    content = wrap(load_rig(arguments.rig), arguments)
    about = Controller(content).description
    write_atomically(output, content)
    lines = [f"Wrote {output}. Try it with `looprig load {output} --shadow`."]
    if about.kind == "policy":
        pairs = [f"{name!r} from {source!r}" for name, source in about.origin["state"].items()]
        state = f", and it carries {', '.join(pairs)}" if pairs else ""
        lines.insert(0, f"The action is the output {about.origin['action_output']!r}{state}.")
    return Report({"file": output, "kind": about.kind, **about.origin}, "\n".join(lines))


def _wrap_policy(rig: Rig, arguments: Namespace) -> bytes:
    from looprig_models.importing import import_policy
    from looprig_models.importing.observation import usual_terms

    if arguments.variable:
        raise InputError("--variable is for a .py file that defines a system. Leave it out.")
    if not arguments.gym and not (arguments.observe and arguments.actions):
        raise InputError(
            "Say what the policy sees with --observe, and how its actions are scaled with "
            "--actions. See `looprig import --help`."
        )
    return import_policy(
        rig,
        arguments.file,
        observe=arguments.observe or usual_terms(rig),
        actions=arguments.actions or "normalised",
        action_ranges=dict(arguments.action_range or []),
        action_output=arguments.action_output,
        state=dict(arguments.state or []),
    )


def _wrap_system(rig: Rig, arguments: Namespace) -> bytes:
    for option in filter(vars(arguments).get, POLICY_OPTIONS):
        raise InputError(f"--{option.replace('_', '-')} is for an ONNX policy. Leave it out.")
    try:
        import control
    except ModuleNotFoundError:
        raise LooprigError("This needs python-control. Run `pip install control`.") from None
    from looprig_models.importing import import_system

    file, name = arguments.file, arguments.variable
    variables = _run_script(file)
    systems = [
        key for key, each in variables.items() if isinstance(each, control.InputOutputSystem)
    ]
    if not systems:
        raise InputError(f"{file} defines no python-control system. Assign one at its top level.")
    if name and name not in systems:
        raise InputError(f"{file} defines no system {name!r}: {suggest(name, systems)}")
    if not name and len(systems) > 1:
        raise InputError(f"{file} defines {', '.join(systems)}. Choose one with --variable.")
    return import_system(rig, variables[name or systems[0]], observe=arguments.observe)


def _run_script(file: Path) -> dict[str, Any]:
    sys.path.insert(0, str(file.parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return runpy.run_path(str(file))
    except (Exception, SystemExit) as error:  # The user's code may raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        raise InputError(
            f"{file} failed{''.join(lines[-1:])}: {type(error).__name__}: {error}"
        ) from None


def _named_range(text: str) -> tuple[str, tuple[float, float]]:
    name, value = named_text(text)
    first, colon, last = value.partition(":")
    if not colon:
        raise ArgumentTypeError(f"write {text!r} as NAME=LOW:HIGH")
    return name, (number(first), number(last))
