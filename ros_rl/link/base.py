"""What the rest of ros_rl sees of a device, whatever protocol it speaks."""

import select
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ros_rl.geometry.vector import Vec3
from ros_rl.link.port import Port
from ros_rl.link.protocol import OutputState, Request


class Reading(NamedTuple):
    """One IMU sample, in SI units on the sensor's own axes."""

    time: float
    """When it was taken, on the host's steady clock."""
    interval: float
    """Seconds since the reading before."""
    gyro: Vec3
    accel: Vec3
    tick: bool
    """Whether it opens a control frame."""


@dataclass
class LinkHealth:
    problem: str = "connecting"
    """Why no readings come; empty while they do."""
    last_reset: str = ""
    """What ended the previous session."""
    device: str = ""
    samples: int = 0
    lost_samples: int = 0
    bad_frames: int = 0
    late_commands: int = 0
    round_trip_s: float = 0.0


class Link(ABC):
    """All times are on one steady clock that the caller passes in."""

    def __init__(self, ports: Sequence[Port]) -> None:
        self.ports = ports
        self.health = LinkHealth()
        self.session = 0
        """Goes up whenever the device reboots or reconnects."""
        self.sample_period_s = 0.005
        self.state = OutputState.OFF
        self.pulses: Sequence[int] = ()
        """The latest pulses, by channel, in quarter microseconds."""

    @abstractmethod
    def poll(self, now: float) -> list[Reading]:
        """The readings that have come since the last call. Never blocks."""

    @abstractmethod
    def send(self, now: float, request: Request, pulses: Sequence[int]) -> None: ...

    def wait(self, timeout: float) -> None:
        """Sleeps until bytes come, or for `timeout` seconds."""
        descriptors = [port.descriptor for port in self.ports]
        select.select([each for each in descriptors if each is not None], (), (), timeout)

    def close(self) -> None:
        for port in self.ports:
            port.close()
