"""Gives an MCAP file that was cut short an ending, so that it can be read."""

import os
import struct
from pathlib import Path

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_DATA_END, _FOOTER = 0x0F, 0x02
TAIL = _RECORD.pack(_DATA_END, 4) + bytes(4) + _RECORD.pack(_FOOTER, 20) + bytes(20) + MAGIC
"""The end of the data, and a footer that points to no index."""


def is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(MAGIC), len(MAGIC)))
        return file.read() == MAGIC


def seal(path: Path) -> None:
    """Cuts the file after its last sound record, and ends it there."""
    size = path.stat().st_size
    with path.open("r+b") as file:
        sound = position = len(MAGIC)
        while position <= size:
            header = os.pread(file.fileno(), _RECORD.size, position)
            # Power loss can leave zeros, so a record counts only if a plausible one follows it.
            if header and not 0 < header[0] <= _DATA_END:
                break
            sound = position
            if len(header) < _RECORD.size or header[0] == _DATA_END:
                break
            position += _RECORD.size + _RECORD.unpack(header)[1]
        file.truncate(sound)
        file.seek(sound)
        file.write(TAIL)
