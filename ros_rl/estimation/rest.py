"""Measures the gyro's turn-on bias, once the sensor has been still for long enough."""

from collections import deque
from math import radians

import numpy as np

from ros_rl.geometry.vector import GRAVITY, Array, Vec3, vec3

BLOCKS = 6
MAX_BIAS = radians(30.0)
MAX_GYRO_SCATTER = radians(1.0)
MAX_GYRO_WANDER = radians(0.25)
MAX_ACCEL_SCATTER = 0.4
MAX_TILT_WANDER = radians(0.35)


class RestCalibrator:
    """Looks at a sliding window, a block at a time, so that any motion only makes it wait."""

    def __init__(self, period_s: float, rest_s: float) -> None:
        self.moved = False
        """Whether the latest full window was rejected."""
        self._block_size = max(round(rest_s / period_s / BLOCKS), 2)
        self._rows: list[tuple[float, ...]] = []
        self._blocks: deque[Array] = deque(maxlen=BLOCKS)

    def update(self, gyro: Vec3, accel: Vec3) -> tuple[Vec3, Vec3] | None:
        """The mean rate and acceleration, if this reading completes a still window."""
        self._rows.append(gyro + accel)
        if len(self._rows) < self._block_size:
            return None
        self._blocks.append(np.array(self._rows))
        self._rows = []
        if len(self._blocks) < BLOCKS:
            return None
        window = np.array(self._blocks)
        mean, scatter = window.mean(axis=(0, 1)), window.std(axis=(0, 1))
        # Noise alone moves a block's mean by a few standard errors.
        noise = np.median(window.std(axis=1), axis=0) / np.sqrt(self._block_size)
        wander = np.abs(window.mean(axis=1) - mean).max(axis=0) - 2 * noise
        self.moved = not (
            np.abs(mean[:3]).max() < MAX_BIAS
            and scatter[:3].max() < MAX_GYRO_SCATTER
            and wander[:3].max() < MAX_GYRO_WANDER
            and scatter[3:].max() < MAX_ACCEL_SCATTER
            and wander[3:].max() < MAX_TILT_WANDER * GRAVITY
            and abs(np.linalg.norm(mean[3:]) / GRAVITY - 1) < 0.2
        )
        return None if self.moved else (vec3(mean[:3].tolist()), vec3(mean[3:].tolist()))
