"""Learns, while running, to predict how the base will turn about each joint.

Regression, straight from the recent turns to each time ahead. It starts from made-up evidence: that
a base sways slowly, and that quick shaking is the model's error, which it must not amplify.
"""

from math import exp, pi, radians, sqrt
from typing import NamedTuple

import numpy as np

from ros_rl import jit
from ros_rl.geometry.vector import Array

# In strides of about 20 ms. The features are the turns between these past moments, and the rate.
LAGS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36)
FEATURES, AHEAD, JUDGED = len(LAGS), 11, 3
MEMORY_S, SURPRISE_S = 15.0, 0.5
LEAST_MISS = radians(0.1)
# The made-up evidence: bands in Hz, and their weights in samples of the size of a usual miss.
SWAY_HZ, SWAY_WEIGHT = (0.1, 1.5), 1000.0
SHAKE_HZ, SHAKE_WEIGHT = (6.0, 14.0), 6.0
RIDGE = 1.0
SHAKE_IN_EVERY_SAMPLE = radians(0.05)


class _State(NamedTuple):
    angles: Array
    """By joint: a ring of the base's accumulated turn."""
    features: Array
    """By joint: a ring of the features, which wait there until their future is known."""
    guesses: Array
    """By joint: a ring of the angles that were predicted JUDGED strides ahead."""
    variances: Array
    evidence: Array
    """By joint and feature: sums of products with each feature, then with each turn ahead."""
    future: Array


class BasePredictor:
    def __init__(self, joints: int, stride: int, period_s: float) -> None:
        self.future = np.zeros((joints, AHEAD + 1))
        """By joint: the base's turn from now until 0, 1, ... AHEAD strides ahead."""
        self._state = _State(
            np.zeros((joints, LAGS[-1] * stride + 1)),
            np.zeros((joints, AHEAD * stride + 1, FEATURES)),
            np.zeros((joints, JUDGED * stride + 1)),
            np.zeros(joints),
            np.zeros((joints, FEATURES, FEATURES + AHEAD + 1)),
            self.future,
        )
        sway = _evidence(SWAY_HZ, stride * period_s, real=True)
        shake = _evidence(SHAKE_HZ, stride * period_s, real=False)
        self._prior = SWAY_WEIGHT * sway + SHAKE_WEIGHT * shake + RIDGE * np.eye(*shake.shape)
        self._shaking = SHAKE_IN_EVERY_SAMPLE**2 * shake
        self._stride, self._period, self._frame = stride, period_s, 0
        self._update = jit.kernel(_update)

    def restart(self) -> None:
        for array in self._state:
            array[:] = 0.0

    def update(self, base: Array) -> None:
        """Takes, for each joint, the turn in this frame and the turn in a stride at this rate."""
        self._frame += 1
        self._update(
            self._state, self._prior, self._shaking, base, self._frame, self._stride, self._period
        )


def _evidence(band_hz: tuple[float, float], stride_s: float, *, real: bool) -> Array:
    """The mean products that sines of unit RMS give. Ones that are not `real` have no future."""
    phase = 2j * pi * np.linspace(*band_hz, 20)[:, None] * stride_s
    past = np.exp(-phase * np.array(LAGS))
    features = np.hstack([-np.diff(past) / np.sqrt(np.diff(LAGS)), phase])
    turns = real * np.exp(phase * np.arange(AHEAD + 1)) - 1.0
    return np.ascontiguousarray(
        (features.conj().T @ np.hstack([features, turns])).real / len(phase)
    )


def _update(
    state: _State, prior: Array, shaking: Array, base: Array, frame: int, stride: int, dt: float
) -> None:
    columns, kept = prior.shape[1], exp(-dt / MEMORY_S)
    outcome, solved, total = np.empty(columns), np.empty(FEATURES), np.empty_like(prior)
    for j in range(len(base)):
        angles, ring, guesses = state.angles[j], state.features[j], state.guesses[j]
        angle = angles[frame % len(angles)] = angles[(frame - 1) % len(angles)] + base[j, 0]
        newest = ring[frame % len(ring)]
        for i in range(FEATURES - 1):
            later, earlier = frame - LAGS[i] * stride, frame - LAGS[i + 1] * stride
            turn = angles[later % len(angles)] - angles[earlier % len(angles)]
            newest[i] = turn / sqrt(LAGS[i + 1] - LAGS[i])
        newest[-1] = base[j, 1]

        # A wild stretch counts for less, so that it does not drown the calm that follows.
        miss = angle - guesses[(frame - JUDGED * stride) % len(guesses)]
        state.variances[j] += (miss * miss - state.variances[j]) * dt / SURPRISE_S
        weight = 1.0 / (stride * (state.variances[j] + LEAST_MISS**2))
        then, evidence = frame - AHEAD * stride, state.evidence[j]
        for i in range(FEATURES):
            outcome[i] = ring[then % len(ring), i]
        for k in range(AHEAD + 1):
            outcome[FEATURES + k] = (
                angles[(then + k * stride) % len(angles)] - angles[then % len(angles)]
            )
        for i in range(FEATURES):
            for k in range(columns):
                fresh = outcome[i] * outcome[k] + shaking[i, k]
                evidence[i, k] = kept * evidence[i, k] + weight * fresh
                total[i, k] = evidence[i, k] + prior[i, k]

        _solve(total, newest, solved)
        for k in range(AHEAD + 1):
            state.future[j, k] = 0.0
            for i in range(FEATURES):
                state.future[j, k] += solved[i] * total[i, FEATURES + k]
        guesses[frame % len(guesses)] = angle + state.future[j, JUDGED]


def _solve(matrix: Array, right: Array, out: Array) -> None:
    """By Cholesky, in place in the first columns: at this size, calling LAPACK costs more."""
    count = len(right)
    for i in range(count):
        for k in range(i + 1):
            rest = matrix[i, k]
            for m in range(k):
                rest -= matrix[i, m] * matrix[k, m]
            matrix[i, k] = sqrt(rest) if k == i else rest / matrix[k, k]
        rest = right[i]
        for m in range(i):
            rest -= matrix[i, m] * out[m]
        out[i] = rest / matrix[i, i]
    for i in range(count - 1, -1, -1):
        for m in range(i + 1, count):
            out[i] -= matrix[m, i] * out[m]
        out[i] /= matrix[i, i]
