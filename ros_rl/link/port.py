"""A serial port that never blocks, and reopens itself when the device comes back."""

import os
from typing import Protocol

import serial

RETRY_S = 0.2
READ_BYTES = 4096


class Port(Protocol):
    name: str
    problem: str
    """Why the port is not open; empty while it is."""
    openings: int

    @property
    def descriptor(self) -> int | None: ...
    def read(self, now: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class SerialPort:
    def __init__(self, name: str, baud: int) -> None:
        self.name, self.problem, self.openings = name, "", 0
        self._baud = baud
        self._serial: serial.Serial | None = None
        self._retry_at = float("-inf")

    @property
    def descriptor(self) -> int | None:
        return self._serial.fileno() if self._serial else None

    def read(self, now: float) -> bytes:
        """All that is waiting, so that a reader that fell behind catches up at once."""
        if self._serial is None and now >= self._retry_at:
            self._retry_at = now + RETRY_S
            self._open()
        data = b""
        try:
            while self._serial:
                chunk = self._serial.read(READ_BYTES)
                data += chunk
                if len(chunk) < READ_BYTES // 2 or len(data) > 64 * READ_BYTES:
                    break
        except OSError:
            self._lose()
        return data

    def write(self, data: bytes) -> None:
        try:
            if self._serial:
                os.write(self._serial.fileno(), data)
        except BlockingIOError:
            pass  # The device is not reading; a command that waited would be stale anyway.
        except OSError:
            self._lose()

    def close(self) -> None:
        if self._serial:
            self._serial.close()
            self._serial = None

    def _open(self) -> None:
        try:
            self._serial = serial.Serial(self.name, self._baud, timeout=0, exclusive=True)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else "it is not a serial port"
            self.problem = f"cannot open {self.name}: {cause}"
        else:
            self.problem = ""
            self.openings += 1

    def _lose(self) -> None:
        self.close()
        self.problem = f"{self.name} was disconnected"
