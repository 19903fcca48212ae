"""An IMU's scales and offsets, from poses at rest and the gyro's path between them.

At rest the accelerometer must read one g, and between two poses the gyro must carry one reading
of gravity onto the next. Neither depends on the joints, or on the base being level.
"""

from collections.abc import Sequence
from math import degrees, radians
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ros_rl.errors import UserError
from ros_rl.geometry.rotation import IDENTITY, Quat, from_rotvec, inverse, multiply, rotate
from ros_rl.geometry.vector import GRAVITY, Array, vec3
from ros_rl.procedures.bench import Pose

# How far a cheap sensor's gyro scale, offset (m/s²) and accelerometer scale usually are off.
SPREADS = np.repeat([0.03, 0.5, 0.03], 3)
LENGTH_NOISE = 0.0006
ANGLE_NOISE, DRIFT = radians(0.05), radians(0.01)
MAX_PATH_S = 60.0
MAX_MISFIT = radians(1.5)


class Sensor(NamedTuple):
    bias: Array
    gyro_scale: Array
    accel_offset: Array
    accel_scale: Array

    def accel(self, raw: Array) -> Array:
        return (raw - self.accel_offset) * self.accel_scale

    def up(self, raw: Array) -> Array:
        return self.accel(raw) / np.linalg.norm(self.accel(raw))

    def turn(self, poses: Sequence[Pose]) -> Quat:
        """From the pose before the first of these to the last, in the sensor's frame."""
        total = IDENTITY
        for pose in poses:
            steps = (pose.path[:, :3] - pose.path[:, 3:] * self.bias) * self.gyro_scale
            for step in steps.tolist():
                total = multiply(total, from_rotvec(step))
        return total


def fit_sensor(poses: Sequence[Pose]) -> Sensor:
    bias = np.median([pose.gyro for pose in poses], axis=0)
    durations = {index: pose.path[:, 3].sum() for index, pose in enumerate(poses) if index}
    linked = [index for index, seconds in durations.items() if seconds < MAX_PATH_S]
    noise = np.array([[ANGLE_NOISE + DRIFT * durations[index]] for index in linked])

    def sensor(errors: Array) -> Sensor:
        gyro, offset, accel = (errors * SPREADS).reshape(3, 3)
        return Sensor(bias, 1 + gyro, offset, 1 + accel)

    def misses(guess: Sensor) -> Array:
        ups = [guess.up(pose.accel) for pose in poses]
        turns = [inverse(guess.turn(poses[index : index + 1])) for index in linked]
        carried = [rotate(q, vec3(ups[i - 1])) for i, q in zip(linked, turns, strict=True)]
        return np.array(carried) - [ups[index] for index in linked]

    def residuals(errors: Array) -> Array:
        guess = sensor(errors)
        lengths = [np.linalg.norm(guess.accel(pose.accel)) / GRAVITY - 1 for pose in poses]
        return np.concatenate(
            [(misses(guess) / noise).ravel(), np.array(lengths) / LENGTH_NOISE, errors]
        )

    best = sensor(least_squares(residuals, np.zeros(9), loss="soft_l1", f_scale=3.0, ftol=1e-4).x)
    misfit = float(np.quantile(np.linalg.norm(misses(best), axis=1), 0.75))
    scales = np.concatenate([best.gyro_scale, best.accel_scale])
    if misfit > MAX_MISFIT or np.abs(scales - 1).max() > 0.3:
        raise UserError(
            f"the gyro and the accelerometer disagree (by {degrees(misfit):.1f}° a move, at scales "
            f"of {scales.min():.2f} to {scales.max():.2f}); the sensor is faulty or not as named"
        )
    return best
