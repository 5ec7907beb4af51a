"""How a command finds its daemon."""

from argparse import ArgumentParser, Namespace

from looprig.cli.options import add_json, add_rig
from looprig.client.client import Client


def add_daemon(parser: ArgumentParser) -> None:
    add_rig(parser)
    add_json(parser)


def connect(arguments: Namespace) -> Client:
    return Client(arguments.rig)
