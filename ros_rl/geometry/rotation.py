"""Rotations as (w, x, y, z) unit quaternions, from body to world. Angles are in radians."""

from math import atan2, cos, sin, sqrt
from typing import Any

from ros_rl.geometry.vector import UP, Vec3, add, cross, dot, norm, scale

Quat = tuple[float, float, float, float]

IDENTITY = (1.0, 0.0, 0.0, 0.0)


def quat(values: Any) -> Quat:
    return values[0], values[1], values[2], values[3]


def multiply(a: Quat, b: Quat) -> Quat:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


def inverse(q: Quat) -> Quat:
    return q[0], -q[1], -q[2], -q[3]


def relative(start: Quat, end: Quat) -> Quat:
    """The turn from `start` to `end`, in `start`'s own frame."""
    return multiply(inverse(start), end)


def normalise(q: Quat) -> Quat:
    factor = 1.0 / sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    return q[0] * factor, q[1] * factor, q[2] * factor, q[3] * factor


def rotate(q: Quat, v: Vec3) -> Vec3:
    twice = scale(cross(q[1:], v), 2.0)
    return add(add(v, scale(twice, q[0])), cross(q[1:], twice))


def up_in_body(q: Quat) -> Vec3:
    w, x, y, z = q
    return 2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y)


def from_rotvec(v: Vec3) -> Quat:
    angle = max(norm(v), 1e-12)
    factor = sin(0.5 * angle) / angle
    return cos(0.5 * angle), v[0] * factor, v[1] * factor, v[2] * factor


def to_rotvec(q: Quat) -> Vec3:
    """Axis times angle, the short way round."""
    sine = max(norm(q[1:]), 1e-12)
    factor = 2.0 * atan2(sine, abs(q[0])) / sine
    return scale(q[1:], factor if q[0] >= 0.0 else -factor)


def turn(q: Quat, small: Vec3) -> Quat:
    """`q` turned by a small body-frame rotation vector: a series, with error |small|⁴ / 384."""
    square = dot(small, small)
    return multiply(q, (1.0 - 0.125 * square,) + scale(small, 0.5 - square * (1 / 48)))


def nudge(q: Quat, small: Vec3) -> Quat:
    """`turn` to first order only: cheaper, for an attitude that is used once and not kept."""
    return multiply(q, (1.0,) + scale(small, 0.5))


def angle_between(a: Quat, b: Quat) -> float:
    return norm(to_rotvec(relative(a, b)))


def slerp(a: Quat, b: Quat, fraction: float) -> Quat:
    return multiply(a, from_rotvec(scale(to_rotvec(relative(a, b)), fraction)))


def swing(a: Vec3, b: Vec3) -> Vec3:
    """The smallest rotation vector that takes the unit vector `a` to `b`."""
    axis = cross(a, b)
    angle = atan2(norm(axis), dot(a, b))
    if norm(axis) < 1e-9:
        # Parallel or opposite, so any perpendicular will do.
        axis = cross(a, UP if abs(a[2]) < 0.9 else (1.0, 0.0, 0.0))
    return scale(axis, angle / norm(axis))


def from_euler(roll: float, pitch: float, yaw: float) -> Quat:
    """R = Rz(yaw)·Ry(pitch)·Rx(roll)."""
    about_x = (cos(0.5 * roll), sin(0.5 * roll), 0.0, 0.0)
    about_y = (cos(0.5 * pitch), 0.0, sin(0.5 * pitch), 0.0)
    about_z = (cos(0.5 * yaw), 0.0, 0.0, sin(0.5 * yaw))
    return multiply(about_z, multiply(about_y, about_x))


def to_euler(q: Quat) -> Vec3:
    """Roll, pitch and yaw."""
    w, x, y, z = q
    up = up_in_body(q)
    pitch = atan2(-up[0], sqrt(up[1] * up[1] + up[2] * up[2]))
    return atan2(up[1], up[2]), pitch, atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))


def heading_correction(q: Quat, yaw: float = 0.0) -> Quat:
    """The turn about the world's vertical that gives `q` this yaw."""
    return from_euler(0.0, 0.0, yaw - to_euler(q)[2])
