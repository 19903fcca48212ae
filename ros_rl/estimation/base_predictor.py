"""Learns, while running, to predict how the base will turn about each joint.

Ridge regression, straight from the recent turns to each time ahead. With no evidence it predicts
that the base stays where it is.
"""

from math import exp, radians, sqrt
from typing import NamedTuple

import numpy as np

from ros_rl import jit
from ros_rl.geometry.vector import Array

# In strides of about 20 ms. The turns between these moments of the past are the features.
LAGS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36)
AHEAD = 11
MEMORY_S = 15.0
TUNE = {"ridge": 15.0, "floor": 0.1, "prior": 0.3, "tau": 0.3}
JUDGED = 3


class _State(NamedTuple):
    angles: Array
    """By joint: a ring of the base's accumulated turn."""
    features: Array
    """By joint: a ring of the features, which wait there until their future is known."""
    squares: Array
    products: Array
    future: Array
    guesses: Array
    variances: Array


class BasePredictor:
    def __init__(self, joints: int, cues: int, stride: int, period_s: float) -> None:
        count = len(LAGS) - 1 + cues
        self.future = np.zeros((joints, AHEAD + 1))
        """By joint: the base's turn from now until 0, 1, ... AHEAD strides ahead."""
        self._state = _State(
            np.zeros((joints, LAGS[-1] * stride + 1)),
            np.zeros((joints, AHEAD * stride + 1, count)),
            np.zeros((joints, count, count)),
            np.zeros((joints, count, AHEAD)),
            self.future,
            np.zeros((joints, JUDGED * stride + 1)),
            np.zeros(joints),
        )
        self._stride, self._kept, self._frame = stride, exp(-period_s / MEMORY_S), 0
        self._update = jit.kernel(_update)

    def restart(self) -> None:
        for array in self._state:
            array[:] = 0.0

    def update(self, base: Array) -> None:
        """Takes, for each joint, the turn in this frame and then the cues."""
        self._frame += 1
        self._update(self._state, base, self._frame, self._stride, self._kept, *TUNE.values())


def _update(
    state: _State,
    base: Array,
    frame: int,
    stride: int,
    kept: float,
    ridge: float,
    floor: float,
    prior: float,
    tau: float,
) -> None:
    count = state.squares.shape[1]
    factor, solved = np.empty((count, count)), np.empty(count)
    for j in range(len(base)):
        angles, ring = state.angles[j], state.features[j]
        squares, products = state.squares[j], state.products[j]
        angles[frame % len(angles)] = angles[(frame - 1) % len(angles)] + base[j, 0]
        newest = ring[frame % len(ring)]
        for i in range(len(LAGS) - 1):
            later, earlier = frame - LAGS[i] * stride, frame - LAGS[i + 1] * stride
            turn = angles[later % len(angles)] - angles[earlier % len(angles)]
            newest[i] = turn / sqrt(LAGS[i + 1] - LAGS[i])
        for i in range(1, base.shape[1]):
            newest[len(LAGS) - 2 + i] = base[j, i]

        then = frame - AHEAD * stride
        oldest, guesses = ring[then % len(ring)], state.guesses[j]
        guessed = frame - JUDGED * stride
        miss = angles[frame % len(angles)] - guesses[guessed % len(guesses)]
        state.variances[j] += (miss * miss - state.variances[j]) * 0.02 / stride / tau
        share = 1.0 / (stride * (state.variances[j] + radians(floor) ** 2))
        for k in range(AHEAD):
            turn = angles[(then + (k + 1) * stride) % len(angles)] - angles[then % len(angles)]
            turn -= prior * _coasting(oldest, k + 1)
            for i in range(count):
                products[i, k] = kept * products[i, k] + share * oldest[i] * turn
        for i in range(count):
            for k in range(i + 1):
                squares[i, k] = kept * squares[i, k] + share * oldest[i] * oldest[k]

        _solve(squares, ridge, newest, factor, solved)
        for k in range(AHEAD):
            state.future[j, k + 1] = prior * _coasting(newest, k + 1)
            for i in range(count):
                state.future[j, k + 1] += solved[i] * products[i, k]
        guesses[frame % len(guesses)] = angles[frame % len(angles)] + state.future[j, JUDGED]


def _coasting(features: Array, strides: int) -> float:
    return 0.5 * (features[0] + features[len(LAGS) - 1]) * strides / (1.0 + 0.1 * strides)


def _solve(lower: Array, ridge: float, right: Array, factor: Array, out: Array) -> None:
    """(S + ridge·I)·out = right by Cholesky: at this size, calling LAPACK costs more than that."""
    count = len(right)
    for i in range(count):
        for k in range(i + 1):
            rest = lower[i, k]
            for m in range(k):
                rest -= factor[i, m] * factor[k, m]
            factor[i, k] = sqrt(rest + ridge) if k == i else rest / factor[k, k]
        rest = right[i]
        for m in range(i):
            rest -= factor[i, m] * out[m]
        out[i] = rest / factor[i, i]
    for i in range(count - 1, -1, -1):
        for m in range(i + 1, count):
            out[i] -= factor[m, i] * out[m]
        out[i] /= factor[i, i]
