"""The commands that were applied lately, and the replaying of them through a model."""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil
from typing import Any

import numpy as np

from ros_rl.geometry.vector import Array
from ros_rl.jit import load, store

ROWS = 128
REPLAY_STEP_S = 0.0051
SAME_STAMP_S = 1e-4
VALUES, SETPOINTS = 0, 3
"""Where each group of three columns begins, after the stamp."""


class History:
    """`rows` holds a stamp, three values and three setpoints for each frame, the newest last."""

    def __init__(self, columns: Sequence[int]) -> None:
        """`columns` says where, of the three, each joint goes."""
        self.rows = np.zeros((ROWS, 7))
        self._columns = columns

    def add(self, stamp: float, values: Sequence[float], setpoints: Sequence[float]) -> None:
        """Replaces a record with the same stamp. One that comes late goes to its place."""
        rows, place = self.rows, ROWS - 1
        while place > 0 and rows[place, 0] > stamp + SAME_STAMP_S:
            place -= 1
        if rows[place, 0] < stamp - SAME_STAMP_S:
            rows[:place] = rows[1 : place + 1]
        rows[place] = self._row(stamp, values, setpoints)

    def fill(self, stamp: float, values: Sequence[float], setpoints: Sequence[float]) -> None:
        """As if this had always been the command."""
        self.rows[:] = self._row(stamp - 10.0, values, setpoints)
        self.rows[-1, 0] = stamp

    def _row(
        self, stamp: float, values: Sequence[float], setpoints: Sequence[float]
    ) -> list[float]:
        row = [stamp] + [0.0] * 6
        for column, value, setpoint in zip(self._columns, values, setpoints, strict=True):
            row[1 + column], row[4 + column] = value, setpoint
        return row


def row_at(rows: Array, time: float) -> int:
    """The last row stamped no later than `time`; or else the first."""
    low, high = 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        if rows[middle, 0] > time:
            high = middle
        else:
            low = middle
    return low


def replayer(step: Callable[..., Any], width: int) -> Callable[..., Any]:
    """`replay(state, constants, rows, column, start, end)`, for use inside a kernel.

    It steps the model through the commands stamped from `start` to `end`, each held until the next.
    """

    def replay(
        state: Any, constants: Any, rows: Array, column: int, start: float, end: float
    ) -> Any:
        row = row_at(rows, start)
        while start < end:
            until = min(rows[row + 1, 0], end) if row + 1 < len(rows) else end
            if until - start > 1e-6:
                steps = ceil((until - start) / REPLAY_STEP_S)
                action = load(rows, 7 * row + 1 + column, width, 1)
                for _ in range(steps):
                    state = step(state, action, constants, (until - start) / steps)
            start, row = max(until, start), row + 1
        return state

    return replay


@cache
def tracer(step: Callable[..., Any], states: int, width: int, count: int) -> Callable[..., None]:
    """`trace(out, constants, rows, column, times, delay)`, with `count` constants in an array.

    From the state in `out[0]`, at `times[0]`, it fills in the state at each later time.
    """
    replay = replayer(step, width)

    def trace(
        out: Array, constants: Array, rows: Array, column: int, times: Array, delay: float
    ) -> None:
        known, state = load(constants, 0, count, 1), load(out, 0, states, 1)
        for k in range(1, len(times)):
            state = replay(state, known, rows, column, times[k - 1] - delay, times[k] - delay)
            store(out, k * states, state, 1)

    return trace
