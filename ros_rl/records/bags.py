"""Opens a rosbag2 bag: ours or `ros2 bag record`'s, MCAP or sqlite3, whole or cut short."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2 import Reader

from ros_rl.errors import UserError
from ros_rl.records.mcap_tail import is_whole, seal


@contextmanager
def open_bag(path: Path) -> Iterator[list[Reader]]:
    """Readers of its parts, in order. The bag itself is never changed."""
    if not path.exists():
        raise UserError(f"there is no bag at {path}")
    found = path.iterdir() if path.is_dir() else [path]
    files = sorted((each for each in found if each.suffix in (".mcap", ".db3")), key=_part_number)
    with ExitStack() as stack:
        cut = [each for each in files if each.suffix == ".mcap" and not is_whole(each)]
        metadata = path / "metadata.yaml"
        if not cut and metadata.is_file() and metadata.stat().st_size:
            files = [path]
        if not files:
            raise UserError(f"{path} is not a bag: it has no .mcap or .db3 file")
        readers = []
        for file in files:
            if file in cut:
                file = Path(
                    shutil.copyfile(
                        file, Path(stack.enter_context(TemporaryDirectory())) / file.name
                    )
                )
                seal(file)
            readers.append(stack.enter_context(Reader(file)))
        yield readers


def _part_number(file: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", file.stem)]
