"""Serves a virtual device on a pseudo-terminal, in real time."""

import os
import select
import time
import tty
from contextlib import suppress
from pathlib import Path

from ros_rl.errors import UserError
from ros_rl.sim.device import VirtualDevice


class PtyServer:
    """`link` names a symbolic link to make to the pty, whose own name cannot be chosen."""

    def __init__(self, device: VirtualDevice, link: str = "") -> None:
        self.device = device
        self.origin = time.monotonic() - device.mechanism.time
        """When the device's clock read zero, on the steady clock."""
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.name = os.ttyname(self._slave)
        self._link = Path(link) if link else None
        if self._link:
            try:
                if self._link.is_symlink() and self._link.readlink().parent == Path("/dev/pts"):
                    self._link.unlink()
                self._link.symlink_to(self.name)
            except OSError as error:
                raise UserError(f"cannot make the port {link}: {error.strerror}") from None

    def serve(self) -> None:
        """Sleeps until bytes come or are due, and passes them on."""
        wait = self.origin + self.device.next_delivery() - time.monotonic()
        readable, _, _ = select.select([self._master], (), (), max(wait, 0.0))
        now = time.monotonic() - self.origin
        # With nobody reading, the pty fills and bytes are lost, as on a real line.
        with suppress(BlockingIOError):
            if readable:
                self.device.write(now, os.read(self._master, 4096))
            if due := self.device.read(now):
                os.write(self._master, due)

    def close(self) -> None:
        if self._link and self._link.is_symlink() and self._link.readlink() == Path(self.name):
            self._link.unlink()
        os.close(self._master)
        os.close(self._slave)
