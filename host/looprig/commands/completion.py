"""Print the script that lets the Tab key complete commands and options.

Put the line for your shell in its start-up file:

    eval "$(looprig completion bash)"    # ~/.bashrc
    eval "$(looprig completion zsh)"     # ~/.zshrc, after compinit
    looprig completion fish | source     # ~/.config/fish/config.fish
"""

from argparse import ArgumentParser, Namespace

from argcomplete.shell_integration import shellcode


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])


def run(arguments: Namespace) -> None:
    print(shellcode(["looprig"], shell=arguments.shell))
