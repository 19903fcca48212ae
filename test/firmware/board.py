"""The compiled firmware under simavr: the Python face of hardware/harness."""

import ctypes
from ctypes import POINTER, c_char_p, c_int16, c_int32, c_uint8, c_uint64
from typing import NamedTuple

CYCLES_PER_S = 16_000_000
RAM_END = 0x8FF
POWER_ON, RESET_PIN, BROWN_OUT, WATCHDOG = 1, 2, 4, 8


class Pulse(NamedTuple):
    channel: int
    start_s: float
    width_us: float


def _ints(names):
    return [(name, c_int32) for name in names.split()]


class Sensor(ctypes.Structure):
    _fields_ = (
        ("counts", c_int16 * 6),
        *_ints("address who_am_i read_only hang_after hang_clocks bus_hz"),
        ("registers", c_uint8 * 128),
    )


class Chip(ctypes.Structure):
    _fields_ = (
        ("sensor", POINTER(Sensor)),
        ("cycle", c_uint64),
        ("idle_cycles", c_uint64),
        *_ints("stop_pressed led baud overruns lowest_stack sent_count pulse_count"),
        ("sent", c_uint8 * (1 << 16)),
        ("pulses", c_uint64 * 3 * (1 << 12)),
    )


class Board:
    """Time passes only in `run_until`. `pulses` are measured on the pins."""

    def __init__(self, library, images, seed=0):
        self._library = ctypes.CDLL(str(library))
        self._library.board_new.restype = POINTER(Chip)
        self._handle = self._library.board_new(seed)
        self.chip = self._handle.contents
        self.sensor = self.chip.sensor.contents
        self.pulses = []
        for image in images:
            assert self._library.board_load(self._handle, c_char_p(bytes(image))), image

    def close(self):
        self._library.board_free(self._handle)

    def write(self, data):
        assert self._library.board_write(self._handle, c_char_p(data), len(data))

    def run_until(self, seconds):
        """Returns what the board sent meanwhile."""
        chip, sent = self.chip, b""
        goal = round(seconds * CYCLES_PER_S)
        while chip.cycle < goal:
            # A second at a time, which is what the harness's buffers hold.
            stop = c_uint64(min(goal, chip.cycle + CYCLES_PER_S))
            assert self._library.board_run_until(self._handle, stop), "the firmware crashed"
            sent += ctypes.string_at(chip.sent, chip.sent_count)
            self.pulses += [
                Pulse(channel, start / CYCLES_PER_S, cycles / CYCLES_PER_S * 1e6)
                for channel, start, cycles in chip.pulses[: chip.pulse_count]
            ]
            chip.sent_count = chip.pulse_count = 0
        return sent

    def press_stop(self, pressed):
        self.chip.stop_pressed = pressed

    def reset(self, cause):
        self._library.board_reset(self._handle, cause)

    def hang(self, interrupts_on):
        self._library.board_hang(self._handle, int(interrupts_on))

    def brown_out_sensor(self):
        self._library.sensor_reset(self.chip.sensor)
