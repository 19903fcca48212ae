"""Builds the firmware and its harness, once a session."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from firmware.board import Board
from firmware.host import connect

ROOT = Path(__file__).parents[2]
PROGRAMS = ("make", "arduino-builder", "avr-gcc", "avrdude", "cc", "g++")
BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
FILES = (Path("/usr/include/simavr/sim_avr.h"), BOOTLOADERS)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    missing += [str(path) for path in FILES if not path.exists()]
    if missing:
        reason = f"no {', '.join(missing)}: install the packages named in hardware/firmware.mk"
        (pytest.fail if os.environ.get("ROS_RL_REQUIRE_FIRMWARE") == "1" else pytest.skip)(reason)
    return tmp_path_factory.mktemp("firmware")


@pytest.fixture(scope="session")
def make(build):
    def run(*arguments):
        command = ["make", "-f", "hardware/firmware.mk", f"FIRMWARE_BUILD={build}", *arguments]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)

    built = run("firmware", f"{build}/board.so", f"{build}/decode")
    assert built.returncode == 0, built.stdout + built.stderr
    assert "warning" not in built.stderr, built.stderr
    return run


@pytest.fixture(scope="session")
def bootloaders(build):
    # Debian's build of Optiboot runs 20 bytes past the end of the flash, so it is moved down.
    optiboot, moved = BOOTLOADERS / "optiboot/optiboot_atmega328.hex", build / "optiboot.hex"
    move = ["avr-objcopy", "-I", "ihex", "-R", ".sec2", "--change-addresses=-512"]
    subprocess.run([*move, optiboot, moved], check=True)
    return {"new": moved, "old": BOOTLOADERS / "atmega/ATmegaBOOT_168_atmega328.hex"}


@pytest.fixture
def new_board(build, make, bootloaders):
    boards = []

    def new(seed=0, bootloader=None, blank=False):
        sketch = None if blank else build / "sketch/firmware.ino.hex"
        images = filter(None, [sketch, bootloader and bootloaders[bootloader]])
        boards.append(Board(build / "board.so", images, seed))
        return boards[-1]

    yield new
    for board in boards:
        board.close()


@pytest.fixture
def board(new_board):
    return new_board()


@pytest.fixture
def host(board):
    return connect(board)
