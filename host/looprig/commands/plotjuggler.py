"""Offer live samples to PlotJuggler, read-only, on this computer alone.

In PlotJuggler, start the ZMQ Subscriber with the address 127.0.0.1, the port 9872 and the
protocol msgpack, and have it take time from the field `timestamp`. While this runs, every user
of this computer can read the samples.

    looprig plotjuggler
    looprig plotjuggler --port 9873 --rig motor.toml
"""

import contextlib
from argparse import ArgumentParser, Namespace

import msgpack
import zmq

from looprig.cli.connecting import add_daemon, connect
from looprig.cli.report import show
from looprig.watching.plotjuggler import sample_maps
from looprig.watching.ports import LOOPBACK, add_port, port_refused

PLOTJUGGLER_PORT = 9872
BACKLOG_SAMPLES = 50_000


def add_arguments(parser: ArgumentParser) -> None:
    add_port(parser, PLOTJUGGLER_PORT)
    add_daemon(parser)


def run(arguments: Namespace) -> None:
    with connect(arguments) as client, zmq.Context() as context, context.socket(zmq.PUB) as socket:
        samples, pack = sample_maps(client.subscribe()), msgpack.Packer().pack
        socket.linger, socket.sndhwm, socket.maxmsgsize = 0, BACKLOG_SAMPLES, 1024
        try:
            socket.bind(f"tcp://{LOOPBACK}:{arguments.port}")
        except zmq.ZMQError as error:
            raise port_refused(arguments.port, zmq.strerror(error.errno or 0)) from None
        address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        text = f"Connect PlotJuggler's ZMQ Subscriber to {address}, as msgpack. Ctrl-C ends this."
        show({"address": address}, text, arguments.json)
        with contextlib.suppress(KeyboardInterrupt):
            for sample in samples:
                socket.send(pack(sample))
