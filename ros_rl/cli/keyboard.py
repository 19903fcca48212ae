"""Single key presses from the terminal."""

import os
import re
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

END_OF_INPUT = "\x04"


def typed(timeout: float) -> list[str]:
    """The keys that are waiting, in lower case. An arrow is its escape sequence, as `\\x1b[a`."""
    if not select.select([sys.stdin], (), (), timeout)[0]:
        return []
    text = os.read(sys.stdin.fileno(), 256).decode(errors="replace").lower()
    keys = re.findall(r"\x1b[\[o][\d;]*.|.", text.replace("\x1bo", "\x1b["), re.DOTALL)
    return keys or [END_OF_INPUT]


@contextmanager
def keys_at_once() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
