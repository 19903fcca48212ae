"""Gyro and accelerometer to attitude, by vqf."""

from typing import Any

import numpy as np
from vqf import VQF

from ros_rl.geometry.rotation import IDENTITY, Quat, heading_correction, multiply, quat, to_euler
from ros_rl.geometry.vector import ZERO, Array, Vec3, add, subtract, vec3

# vqf takes any steady rate under this for bias, so it must stay below real slow turns.
BIAS_CLIP_DEG_S = 0.3
BIAS_UPDATE_S = 1.0
MAX_GAP_S = 0.25


class Fusion:
    """Takes body-frame readings. Heading starts at zero, and is relative: there is no compass."""

    def __init__(self, period_s: float, tilt_time_constant_s: float, bias: Vec3 | None) -> None:
        """Without a `bias` measured at rest, vqf is left to learn one as best it can."""
        self.period_s = period_s
        self._measured = bias or ZERO
        self.bias = self._measured
        limits = {"biasClip": BIAS_CLIP_DEG_S, "biasSigmaInit": 0.1} if bias else {}
        self._filter = VQF(period_s, tauAcc=tilt_time_constant_s, **limits)
        self._gyro, self._accel = np.zeros(3), np.zeros(3)
        self._heading = IDENTITY
        self._yaw_to_keep: float | None = 0.0
        self._since_bias_update = 0.0
        self._moving = False
        self._last_gyro: Vec3 | None = None

    def update(self, interval: float, gyro: Vec3, accel: Vec3) -> None:
        if interval > MAX_GAP_S:
            # The turn made in the gap is unknown: find the tilt afresh, and carry the heading on.
            self._yaw_to_keep = to_euler(self.attitude)[2]
            self._measured = self.bias
            self._filter.resetState()
            interval = self.period_s
        before, self._last_gyro = self._last_gyro or gyro, gyro
        self._gyro[0], self._gyro[1], self._gyro[2] = self._per_step(interval, before, gyro)
        self._accel[0], self._accel[1], self._accel[2] = accel
        self._filter.update(self._gyro, self._accel)
        if self._yaw_to_keep is not None:
            self.set_heading(self._yaw_to_keep)
        self._since_bias_update += interval
        if self._since_bias_update >= BIAS_UPDATE_S:
            self._update_bias()

    def update_many(self, intervals: Array, gyro: Array, accel: Array) -> Array:
        """`update` with each row, and the attitude after it. vqf takes routine rows in batches."""
        attitudes, row = np.empty((len(intervals), 4)), 0
        reach = round(2 * BIAS_UPDATE_S / self.period_s)
        while row < len(intervals):
            self.update(intervals[row], vec3(gyro[row]), vec3(accel[row]))
            attitudes[row] = self.attitude
            ahead = intervals[row + 1 : row + reach]
            since = np.cumsum(np.append(self._since_bias_update, ahead))
            eventful = (since[1:] >= BIAS_UPDATE_S) | (ahead > MAX_GAP_S)
            count = int(np.append(eventful, True).argmax())
            rows, row = slice(row + 1, row + 1 + count), row + 1 + count
            if count:
                before = gyro[rows.start - 1 : row - 1]
                rates = self._per_step(intervals[rows], vec3(before.T), vec3(gyro[rows].T))
                found = self._filter.updateBatch(np.column_stack(rates), accel[rows].copy())
                attitudes[rows] = np.column_stack(multiply(self._heading, quat(found["quat6D"].T)))
                self._last_gyro, self._since_bias_update = vec3(gyro[row - 1]), since[count]
        return attitudes

    @property
    def attitude(self) -> Quat:
        return multiply(self._heading, quat(self._filter.getQuat6D().tolist()))

    def rate(self, gyro: Vec3) -> Vec3:
        return subtract(gyro, self.bias)

    def set_heading(self, yaw: float) -> Quat:
        """Makes the present heading `yaw`. Returns the turn from the old world to the new."""
        correction = heading_correction(self.attitude, yaw)
        self._heading, self._yaw_to_keep = multiply(correction, self._heading), None
        return correction

    def expect_motion(self, moving: bool) -> None:
        """While the rig is told to move, a slow steady rate is a turn and not a bias."""
        if moving != self._moving:
            self._moving = moving
            self._filter.setRestBiasEstEnabled(not moving)

    def _per_step(self, interval: Any, before: Vec3, gyro: Vec3) -> Vec3:
        """vqf's step is fixed, so another interval is folded into the rate. Takes arrays too."""
        stretch, bias = interval / self.period_s, self._measured
        # Lost readings are taken to lie on the line between their neighbours.
        lost = (stretch > 1.5) * 0.5 * (stretch - 1.0)
        own = stretch - lost
        return (
            own * gyro[0] + lost * before[0] - stretch * bias[0],
            own * gyro[1] + lost * before[1] - stretch * bias[1],
            own * gyro[2] + lost * before[2] - stretch * bias[2],
        )

    def _update_bias(self) -> None:
        self._since_bias_update = 0.0
        self.bias = add(self._measured, vec3(self._filter.getBiasEstimate()[0].tolist()))
        if self._filter.getRestDetected():
            # Taking over what it learned at rest lets a warming gyro drift past the clip.
            self._measured = self.bias
            self._filter.setBiasEstimate(np.zeros(3))
