"""`make flash`, with the real avrdude and the real bootloaders."""

import termios

import pytest
from firmware.board import CYCLES_PER_S, RESET_PIN
from firmware.host import Host
from firmware.port import on_pty

BAUDS = {termios.B57600: 57600, termios.B115200: 115200}


class Adapter:
    """What a pty lacks: the reset when a program takes the port, and garble at the wrong speed."""

    def __init__(self, board):
        self.board = board
        self.baud = None

    def __call__(self, seconds, received, descriptor):
        board, baud = self.board, BAUDS.get(termios.tcgetattr(descriptor)[5])
        if received and baud != self.baud:
            self.baud = baud
            board.reset(RESET_PIN)
            board.run_until(board.chip.cycle / CYCLES_PER_S + 0.4)
        if self.baud is None:
            return b""
        sent = board.run_until(board.chip.cycle / CYCLES_PER_S + 0.002)
        if abs(board.chip.baud / self.baud - 1) > 0.04:
            return b"\xfe" * (len(received) + len(sent))
        board.write(received)
        return sent


@pytest.mark.live
@pytest.mark.parametrize("bootloader", ["new", "old"])
def test_flash_finds_the_bootloader_and_leaves_a_working_board(make, new_board, bootloader):
    board = new_board(bootloader=bootloader, blank=True)
    with on_pty(Adapter(board)) as port:
        flashed = make("flash", f"PORT={port}")
    assert flashed.returncode == 0, flashed.stderr
    assert ("57600" in flashed.stdout) == (bootloader == "old")
    host = Host(board)
    host.now = board.chip.cycle / CYCLES_PER_S
    host.next_tick()
    assert host.hello().sensor == 0x68


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "PORT=/dev/ttyUSB0"),
        (["PORT=README.md"], "README.md is not a serial port"),
        (["PORT=README.md", "BOOTLOADER=newest"], "it must be new or old"),
    ],
)
def test_flash_names_what_is_wrong(make, arguments, message):
    refused = make("flash", *arguments)
    assert refused.returncode != 0
    assert message in refused.stderr
