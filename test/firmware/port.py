"""Puts a board on a pty, in real time."""

import os
import pty
import select
import threading
import time
import tty
from contextlib import contextmanager, suppress

SLICE_S = 0.001


@contextmanager
def on_pty(exchange):
    """Yields the port's path. `exchange(seconds, received, descriptor)` returns what to send.

    On a busy machine the board's time falls behind and catches up, as a burst would.
    """
    master, slave = pty.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    done, failures = threading.Event(), []

    def serve():
        start, seconds = time.monotonic(), 0.0
        try:
            while not done.is_set():
                seconds += SLICE_S
                time.sleep(max(start + seconds - time.monotonic(), 0))
                received = os.read(master, 4096) if select.select([master], [], [], 0)[0] else b""
                # A USB adapter also drops what nobody reads.
                with suppress(BlockingIOError):
                    os.write(master, exchange(seconds, received, slave))
        except Exception as failure:
            failures.append(failure)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield os.ttyname(slave)
    finally:
        done.set()
        thread.join()
        os.close(master)
        os.close(slave)
        if failures:
            raise failures[0]
