"""Orientations for a path that has only positions: minimal-rotation frames along its tangent."""

from math import atan2, hypot

import numpy as np

from ros_rl.errors import UserError
from ros_rl.geometry.rotation import from_euler, from_rotvec, multiply, normalise, rotate, swing
from ros_rl.geometry.vector import Array, vec3

FORWARD = (1.0, 0.0, 0.0)


def tangents(positions: Array) -> Array:
    """Unit tangents. Where the path stands still or turns straight back, the last one is kept."""
    if not np.isfinite(positions).all():
        raise UserError("a position is NaN or infinite")
    size = np.abs(positions).max(initial=0.0)
    steps = np.zeros((0, 3))
    if len(positions) > 1 and size > 0.0:
        steps = np.gradient(positions / size, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    moving = np.flatnonzero(lengths > 1e-12)
    if not len(moving):
        raise UserError("the path has no orientations, and does not move")
    latest = np.searchsorted(moving, np.arange(len(positions)), side="right") - 1
    source = moving[np.maximum(latest, 0)]
    return steps[source] / lengths[source, None]


def tangent_frames(positions: Array) -> Array:
    """A quaternion for each position, by REP 103: x along the path, and at the start y level.

    A path that starts vertically has its y along the world's.
    """
    directions = tangents(positions).tolist()
    x, y, z = directions[0]
    level = hypot(x, y)
    frame = from_euler(0.0, -atan2(z, level), atan2(y, x) if level > 1e-12 else 0.0)
    frames = []
    for direction in directions:
        turn = from_rotvec(swing(rotate(frame, FORWARD), vec3(direction)))
        frame = normalise(multiply(turn, frame))
        frames.append(frame)
    return np.array(frames)
