"""The commands that were applied lately, and the replaying of them through a model."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np

from ros_rl.geometry.vector import Array
from ros_rl.jit import load

ROWS = 64
REPLAY_STEP_S = 0.005


class History:
    """`rows` holds a stamp, three values and three setpoints for each frame, the newest last."""

    def __init__(self, columns: Sequence[int]) -> None:
        """`columns` says where, of the three, each joint goes."""
        self.rows = np.zeros((ROWS, 7))
        self._columns = columns

    def add(self, stamp: float, values: Sequence[float], setpoints: Sequence[float]) -> None:
        if stamp != self.rows[-1, 0]:
            self.rows[:-1] = self.rows[1:]
        row = [stamp] + [0.0] * 6
        for column, value, setpoint in zip(self._columns, values, setpoints, strict=True):
            row[1 + column], row[4 + column] = value, setpoint
        self.rows[-1] = row

    def fill(self, stamp: float, values: Sequence[float], setpoints: Sequence[float]) -> None:
        """As if this had always been the command."""
        self.add(stamp, values, setpoints)
        self.rows[:-1] = self.rows[-1]
        self.rows[:-1, 0] -= 10.0


def replayer(step: Callable[..., Any], width: int) -> Callable[..., Any]:
    """`replay(state, constants, rows, column, start, end)`, for use inside a kernel.

    It steps the model through the commands stamped from `start` to `end`, each held until the next.
    """

    def replay(
        state: Any, constants: Any, rows: Array, column: int, start: float, end: float
    ) -> Any:
        row = len(rows) - 1
        while row > 0 and rows[row, 0] > start:
            row -= 1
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
