"""What the simulator needs from whatever runs the firmware."""

from collections.abc import Sequence
from typing import Protocol


class Engine(Protocol):
    """A board seen from its pins. Time passes only in `run`, in the steps of the rig's Clock."""

    def reset(self) -> None:
        """As at power-on."""

    def on_port_opened(self) -> None:
        """A host has opened the port."""

    def receive(self, data: bytes) -> None:
        """Bytes from the host."""

    def take_output(self) -> bytes:
        """Bytes for the host."""

    def run(self, steps: int, counts: Sequence[int]) -> None:
        """Lets time pass while the on-board sensors move to `counts`."""

    @property
    def duties(self) -> Sequence[float] | None:
        """Each actuator's duty of FULL_DUTY as the rig gets it, or None while undriven."""

    @property
    def mode(self) -> int: ...

    @property
    def phase(self) -> int:
        """Steps since the last sample."""
