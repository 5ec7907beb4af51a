# PYTHON_ARGCOMPLETE_OK
"""The `looprig` command. Only the chosen subcommand is imported, so that each starts fast."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from looprig.cli.report import show
from looprig_protocol.errors import InputError, LooprigError, suggest

COMMANDS_FOLDER = Path(__file__).parent.parent / "commands"
INTERRUPTED = 128 + signal.SIGINT
INTRODUCTION = """Learned and adaptive control of Arduino rigs, as a service that fails safe.

Start with `looprig demo`. Each command's --help has examples."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def command_files() -> dict[str, Path]:
    """A trailing underscore keeps `import` from being a keyword."""
    files = sorted(COMMANDS_FOLDER.iterdir())
    return {file.stem.rstrip("_"): file for file in files if not file.name.startswith(("_", "."))}


def add_command(parser: argparse.ArgumentParser, file: Path) -> None:
    module = importlib.import_module(f"looprig.commands.{file.stem}")
    parser.description = module.__doc__
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=module.run)
    module.add_arguments(parser)


def overview(chosen: list[str]) -> Parser:
    """The parser that lists every command, for the main help and for completion."""
    import ast
    from importlib.metadata import version

    parser = Parser(prog="looprig", description=INTRODUCTION)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--version", action="version", version=f"looprig {version('looprig')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND [...]")
    for name, file in command_files().items():
        summary = (ast.get_docstring(ast.parse(file.read_bytes())) or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary)
        if name in chosen:
            add_command(command, file)
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(overview(os.environ["COMP_LINE"].split()[1:2]))
    files = command_files()
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if not words or words[0] in ("-h", "--help", "--version"):
        overview([]).parse_args(words or ["--help"])
    if words[0].startswith("-"):
        raise InputError("The command comes before its options, as in `looprig status --json`.")
    if words[0] not in files:
        raise InputError(f"There is no command {words[0]!r}: {suggest(words[0], list(files))}")
    parser = Parser(prog=f"looprig {words[0]}", allow_abbrev=False)
    add_command(parser, files[words[0]])
    return parser.parse_args(words[1:])


def run(words: list[str]) -> int:
    """Runs one command, and returns its exit status."""
    as_json = "--json" in words
    try:
        arguments = parse(words)
        report = arguments.run(arguments)
        if report is not None:
            show(report.data, report.text, as_json)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LooprigError, OSError) as error:
        print(f"looprig: {error}", file=sys.stderr)
        if as_json:
            show({"error": str(error)}, "", as_json)
        return getattr(error, "exit_status", 1)
    return 1 if report and report.failed else 0


def main() -> None:
    # The matrices are small, and a pool of spinning threads would take cores from the loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Ending by signal must clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))
