"""What the simulator needs from whatever runs the firmware."""

from collections.abc import Sequence
from typing import Protocol


class Engine(Protocol):
    """A board seen from its pins. Time passes only in `run`, in the steps of the rig's Clock."""

    emergency_stop: bool
    """Whether the button is pressed."""

    def reset(self) -> None:
        """As at power-on."""

    def on_port_opened(self) -> None:
        """A host has opened the port."""

    def hang(self) -> None:
        """The firmware stops where it is, until the watchdog resets the board."""

    def lose_counts(self, channel: int) -> None:
        """Both lines of that on-board sensor's encoder change at once."""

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
