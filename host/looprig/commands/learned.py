"""Show, freeze, resume, reset or plot what the running controller has learned.

The daemon saves it as it goes, and restores it whenever the same controller file is loaded.

    looprig learned show
    looprig learned freeze
    looprig learned plot -o learned.png
    looprig learned plot --since rotational.onnx
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.options import add_optional_output, unused_name
from looprig.cli.report import Report
from looprig.client.client import Client
from looprig_protocol.errors import InputError

if TYPE_CHECKING:
    from looprig_models.runtime.arrays import Floats

ACTIONS = {
    "show": "list the learned values",
    "freeze": "keep what it has learned, and learn no more",
    "resume": "learn again",
    "reset": "forget everything, and start from the controller's file",
    "plot": "draw the learned values",
}
DONE = {
    "freeze": "Learning is frozen until `looprig learned resume`.",
    "resume": "Learning again.",
    "reset": "The controller has forgotten what it learned.",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, meaning in ACTIONS.items():
        action = actions.add_parser(name, help=meaning, description=f"{meaning.capitalize()}.")
        add_daemon(action)
        if name == "plot":
            add_optional_output(action, "a .png, .pdf, .svg or .html; default: learned.png")
            action.add_argument(
                "--since",
                type=Path,
                metavar="FILE",
                help="the loaded .onnx file: draw only what has changed from it",
            )


def run(arguments: Namespace) -> Report:
    with connect(arguments) as client:
        if arguments.action == "show":
            return show(client)
        if arguments.action == "plot":
            return plot(client, arguments)
        client.learning(arguments.action)
        return Report({"controller": client.status()["controller"]}, DONE[arguments.action])


def show(client: Client) -> Report:
    learned = {name.partition(".")[2]: _summary(each) for name, each in client.learned().items()}
    controller = client.status()["controller"]
    lines = [f"{controller['name']} is {'frozen' if controller['frozen'] else 'learning'}."]
    width = max(map(len, learned))
    for name, each in learned.items():
        extent = "{size} values from {min:.4g} to {max:.4g}" if each["size"] > 1 else "{min:.4g}"
        lines.append(f"  {name:{width}}  {extent.format_map(each)}")
    return Report({"controller": controller, "learned": learned}, "\n".join(lines))


def plot(client: Client, arguments: Namespace) -> Report:
    from looprig.plotting import check_figure_output, save_figure
    from looprig.plotting.learned import learned_figure
    from looprig_models.runtime import Controller

    output = arguments.output or unused_name("learned.png", force=arguments.force)
    check_figure_output(output, force=arguments.force)
    learned, status = client.learned(), client.status()
    if arguments.since:
        first = Controller.load(arguments.since)
        if first.digest != status["controller"]["digest"]:
            raise InputError(
                f"{arguments.since} is not the running controller. Name the file that was loaded "
                f"as {status['controller']['name']!r}."
            )
        learned = {name: values - first.learned[name] for name, values in learned.items()}
    figure = learned_figure(client.rig, client.controller(), learned, status)
    save_figure(figure, output, force=arguments.force)
    return Report({"file": output}, f"Wrote {output}.")


def _summary(values: "Floats") -> dict[str, Any]:
    return {"shape": values.shape, "size": values.size, "min": values.min(), "max": values.max()}
