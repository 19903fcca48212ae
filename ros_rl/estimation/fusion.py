"""Gyro and accelerometer to attitude, by vqf."""

import numpy as np
from vqf import VQF

from ros_rl.geometry.rotation import IDENTITY, Quat, heading_correction, multiply, quat, to_euler
from ros_rl.geometry.vector import ZERO, Vec3, add, scale, subtract, vec3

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
        # vqf's step is fixed, so a longer or shorter interval is folded into the rate.
        stretch, bias = interval / self.period_s, self._measured
        before, self._last_gyro = self._last_gyro, gyro
        if before and stretch > 1.5:
            # Lost readings are taken to lie on the line between their neighbours.
            gyro = add(gyro, scale(subtract(before, gyro), 0.5 - 0.5 / stretch))
        self._gyro[0] = (gyro[0] - bias[0]) * stretch
        self._gyro[1] = (gyro[1] - bias[1]) * stretch
        self._gyro[2] = (gyro[2] - bias[2]) * stretch
        self._accel[0], self._accel[1], self._accel[2] = accel
        self._filter.update(self._gyro, self._accel)
        if self._yaw_to_keep is not None:
            self.set_heading(self._yaw_to_keep)
        self._since_bias_update += interval
        if self._since_bias_update >= BIAS_UPDATE_S:
            self._update_bias()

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

    def _update_bias(self) -> None:
        self._since_bias_update = 0.0
        self.bias = add(self._measured, vec3(self._filter.getBiasEstimate()[0].tolist()))
        if self._filter.getRestDetected():
            # Taking over what it learned at rest lets a warming gyro drift past the clip.
            self._measured = self.bias
            self._filter.setBiasEstimate(np.zeros(3))
